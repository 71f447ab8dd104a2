mod allocator;

fn main() -> std::process::ExitCode {
    allocator::prepare();
    knplan::cli::main()
}
