//! A small suite to start from, with two scripted models that play it offline.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use detent_ports::Error;

/// The suite's file.
pub const SUITE: &str = "suite.toml";
/// The configuration that adds the scripted models.
pub const CONFIG: &str = "offline.toml";
/// Those models.
pub const MODELS: [&str; 2] = ["offline/careful", "offline/hasty"];

const FILES: [(&str, &str); 4] = [
    (SUITE, include_str!("../starter/suite.toml")),
    (CONFIG, include_str!("../starter/offline.toml")),
    ("script.toml", include_str!("../starter/script.toml")),
    ("fixtures/greeting/greet.sh", include_str!("../starter/fixtures/greeting/greet.sh")),
];

/// Writes its files into a folder. One that is already there stays as it is.
pub fn write(folder: &Path) -> Result<(), Error> {
    FILES.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        let created = fs::create_dir_all(path.parent().unwrap_or(folder)).map(|()| File::create_new(&path));
        let written = created.and_then(|file| match file {
            Err(fault) if fault.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            file => file?.write_all(text.as_bytes()),
        });
        written.map_err(|fault| Error::new(fault).within(path.display()))
    })
}
