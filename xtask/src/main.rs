//! Developer commands.

mod bench;
mod captures;
mod demo_kernels;
mod fit;
mod process;
mod python;
mod setup;
mod tables;
mod test;

use anyhow::Result;
use clap::Parser;

/// Each command is a module with a struct `Args`, whose doc comment is its help, and `fn run(Args) -> Result<()>`.
macro_rules! commands {
    ($($variant:ident($module:ident),)*) => {
        /// Commands for those who work on wavetank
        #[derive(Parser)]
        #[command(bin_name = "cargo xtask")]
        enum Command {
            $($variant($module::Args),)*
        }

        fn main() -> Result<()> {
            match Command::parse() {
                $(Command::$variant(args) => $module::run(args),)*
            }
        }
    };
}

commands! {
    Tables(tables),
    Test(test),
    Python(python),
    Bench(bench),
    Fit(fit),
    DemoKernels(demo_kernels),
}
