fn main() -> std::process::ExitCode {
    knplan::cli::main()
}
