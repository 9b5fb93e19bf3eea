//! Run AMD GPU kernels on an ordinary CPU.

mod asm;
mod cc;
mod check;
mod cmake;
mod completions;
mod demo;
mod disasm;
mod doctor;
mod emulation;
mod env;
mod findings;
mod gemm;
mod info;
mod input;
mod launch;
mod log;
mod npy;
mod output;
mod profile;
mod run;
mod status;
mod toolchain;
mod trace;

use std::process::ExitCode;

use clap::Parser;
use wavetank_api::settings::LogLevel;

/// Each command is a module with a struct `Args`, whose doc comment is its help, and `fn run(Args) -> Result<ExitCode>`.
macro_rules! commands {
    ($($variant:ident($module:ident),)*) => {
        #[derive(clap::Subcommand)]
        #[allow(clippy::large_enum_variant, reason = "a process has one")]
        enum Command {
            $($variant($module::Args),)*
        }

        impl Command {
            fn run(self) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$variant(args) => $module::run(args),)*
                }
            }
        }
    };
}
use commands;

commands! {
    Demo(demo),
    Run(run),
    Launch(launch),
    Cc(cc),
    Cmake(cmake),
    Env(env),
    Doctor(doctor),
    Completions(completions),
    Info(info),
    Disasm(disasm),
    Asm(asm),
    Check(check),
    Trace(trace),
    Gemm(gemm),
}

/// Run AMD GPU kernels on an ordinary CPU.
#[derive(Parser)]
#[command(name = "wavetank", version)]
struct Cli {
    /// How much to say on standard error: off, error, warn (the default), info or debug
    #[arg(long, global = true, value_name = "LEVEL", display_order = 100)]
    log_level: Option<LogLevel>,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    log::set_level(cli.log_level);
    cli.command.run().unwrap_or_else(|error| status::report(&error, status::FAILURE))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_options_of_a_command_clash() {
        super::Cli::command().debug_assert();
    }
}
