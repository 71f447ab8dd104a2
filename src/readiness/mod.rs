//! Pure rules for conditions, used by the controllers and by `status`.
