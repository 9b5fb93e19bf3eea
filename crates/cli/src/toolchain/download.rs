//! Fetches a pinned package, and checks that it is the one that was pinned.
//!
//! The registry's own client does the fetching where the user has it, as only that knows all their mirrors,
//! credentials and certificates. Otherwise curl does, which takes proxies and certificates from the environment.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use wavetank_api::settings::LogLevel;

use super::variable;
use crate::log;

#[derive(Clone, Copy)]
pub enum Registry {
    PyPi,
    CondaForge,
}

pub struct Package {
    pub registry: Registry,
    pub name: &'static str,
    pub version: &'static str,
    /// A wheel's tags, or a conda package's build.
    pub build: &'static str,
    pub megabytes: u32,
    pub sha256: &'static str,
    /// What the SDK takes from it.
    pub purpose: &'static str,
}

impl Package {
    fn file_name(&self) -> String {
        let extension = match self.registry {
            Registry::PyPi => "whl",
            Registry::CondaForge => "conda",
        };
        format!("{}-{}-{}.{extension}", self.name, self.version, self.build)
    }

    /// Downloads the package somewhere under `folder`, and opens it.
    pub fn fetch(&self, folder: &Path) -> Result<File> {
        let Self { name, version, megabytes, purpose, .. } = self;
        let (registry, download): (_, fn(&Self, &Path) -> Result<()>) = match self.registry {
            Registry::PyPi => ("PyPI", Self::download_wheel),
            Registry::CondaForge => ("conda-forge", Self::download_conda),
        };
        log::say(
            LogLevel::Warn,
            format_args!("  downloading {name} {version} from {registry} ({megabytes} MB), for {purpose}"),
        );
        download(self, folder).with_context(|| format!("cannot download {name} {version} from {registry}"))?;

        let file_name = self.file_name();
        let path = find(folder, &file_name).with_context(|| format!("{registry} did not give {file_name}"))?;
        let digest: String =
            Sha256::digest(wavetank_object::read_file(&path)?).iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(
            digest == self.sha256,
            "{file_name} is damaged or altered: its SHA-256 is {digest}, not {}",
            self.sha256
        );
        Ok(File::open(path)?)
    }

    fn download_wheel(&self, folder: &Path) -> Result<()> {
        let pip = || {
            let mut pip = Command::new("python3");
            pip.args(["-m", "pip"]);
            pip
        };
        if pip().arg("--version").output().is_ok_and(|output| output.status.success()) {
            // The wheel is only unpacked, so the local Python and CPU do not matter.
            let python = self.build.split('-').next().unwrap_or_default().trim_start_matches("cp");
            let platform = self.build.rsplit(['-', '.']).next().unwrap_or_default();
            let mut pip = pip();
            pip.args(["download", "--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"]);
            pip.args(["--python-version", python, "--platform", platform, "--dest"]).arg(folder);
            return run(pip.env("PIP_REQUIRE_VIRTUALENV", "0").arg(format!("{}=={}", self.name, self.version)));
        }
        let page = format!("{}/{}/", mirror("PIP_INDEX_URL", "https://pypi.org/simple"), self.name);
        let listing = folder.join("index.html");
        curl(&page, &listing, "PIP_CERT", false)?;
        let url = link_to(&self.file_name(), &String::from_utf8_lossy(&fs::read(listing)?), &page);
        curl(&url.context("the index does not list it")?, &folder.join(self.file_name()), "PIP_CERT", true)
    }

    fn download_conda(&self, folder: &Path) -> Result<()> {
        let Some(client) = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok()) else {
            let channels = mirror("CONDA_CHANNEL_ALIAS", "https://conda.anaconda.org");
            let url = format!("{channels}/conda-forge/linux-64/{}", self.file_name());
            return curl(&url, &folder.join(self.file_name()), "CONDA_SSL_VERIFY", true);
        };
        let mut client = Command::new(client);
        client.args(["create", "--yes", "--quiet", "--download-only", "--no-deps", "--override-channels"]);
        client.args(["--channel", "conda-forge", "--prefix"]).arg(folder.join(self.name));
        client.env("CONDA_PKGS_DIRS", folder.join("packages")).env("CONDA_SUBDIR", "linux-64");
        run(client.arg(format!("{}={}={}", self.name, self.version, self.build)))
    }
}

fn mirror(name: &str, default: &str) -> String {
    variable(name).map_or(default.to_owned(), |url| url.to_string_lossy().trim_end_matches('/').to_owned())
}

/// The address of a file that a page of the simple repository API (PEP 503) links to.
fn link_to(file_name: &str, html: &str, page: &str) -> Option<String> {
    let mut links = html.split("href=\"").skip(1).filter_map(|rest| rest.split(['"', '#']).next());
    let link = links.find(|link| link.ends_with(file_name))?;
    let (scheme, rest) = page.split_once("://")?;
    Some(match link {
        _ if link.contains("://") => link.to_owned(),
        _ if link.starts_with('/') => format!("{scheme}://{}{link}", rest.split('/').next()?),
        _ => format!("{page}{link}"),
    })
}

fn curl(url: &str, output: &Path, certificate_variable: &str, is_large: bool) -> Result<()> {
    let mut curl = Command::new(which::which("curl").ok().context("that needs curl, which is not installed")?);
    curl.args(["--fail", "--location", "--netrc-optional", "--retry", "2", "--connect-timeout", "30", "--show-error"]);
    let shows_progress = is_large && io::stderr().is_terminal() && log::is_on(LogLevel::Warn);
    curl.arg(if shows_progress { "--progress-bar" } else { "--silent" });
    if let Some(bundle) = variable(certificate_variable).filter(|path| Path::new(path).is_file()) {
        curl.arg("--cacert").arg(bundle);
    }
    run(curl.arg("--output").arg(output).args(["--url", url]))
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status =
        command.stdin(Stdio::null()).stdout(Stdio::null()).status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

/// Conda clients differ in where under their cache they put a package.
fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let subfolders =
        fs::read_dir(folder).ok()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let here = Some(folder.join(name)).filter(|path| path.is_file());
    here.or_else(|| subfolders.filter_map(|entry| find(&entry.path(), name)).next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_resolved_against_the_page() {
        let link = |href| {
            let html = format!("<a href=\"/f/b.whl\">b.whl</a><a href=\"{href}#sha256=00\">a.whl</a>");
            link_to("a.whl", &html, "https://index.example/simple/a/")
        };
        assert_eq!(link("https://files.example/a.whl").unwrap(), "https://files.example/a.whl");
        assert_eq!(link("/f/a.whl").unwrap(), "https://index.example/f/a.whl");
        assert_eq!(link("../../f/a.whl").unwrap(), "https://index.example/simple/a/../../f/a.whl");
        assert_eq!(link("/f/c.whl"), None);
    }
}
