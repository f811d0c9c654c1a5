//! A [`Store`] in a folder that all ranks can see.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rcoll_core::store::Store;

use crate::handshake::random;

/// A file for each key, which only its owner can read.
pub struct Folder {
    path: PathBuf,
    /// Who owns the files that this process makes. A file server may map that to another user.
    owner: u32,
    /// Whether this process made the folder, and so removes it once it is empty.
    made: bool,
}

impl Folder {
    /// Uses the folder at `path`, and makes it if need be.
    pub fn open(path: &Path) -> io::Result<Folder> {
        let mut folder = Folder { path: path.into(), owner: 0, made: !path.exists() };
        let (draft, file) = folder.draft().map_err(|error| at(path, error))?;
        folder.owner = file.metadata()?.uid();
        drop(file);
        fs::remove_file(draft)?;
        Ok(folder)
    }

    /// A new file under a name that nobody reads.
    fn draft(&self) -> io::Result<(PathBuf, File)> {
        let path = self.path.join(format!(".rcoll-{:016x}", u64::from_le_bytes(random()?)));
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)
        };
        // The rank that made the folder for an earlier group may remove it between the two steps.
        let file = create().or_else(|_| create())?;
        Ok((path, file))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // Opening the folder makes an NFS client forget which names it found missing.
        File::open(&self.path)?;
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let mut file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
        let metadata = file.metadata()?;
        if metadata.uid() != self.owner || !metadata.is_file() {
            return Err(io::Error::other("this is not a file of the user who runs this rank"));
        }
        let mut value = Vec::new();
        file.read_to_end(&mut value)?;
        Ok(value)
    }
}

impl Store for Folder {
    fn set(&self, key: &str, value: &[u8]) -> io::Result<()> {
        let path = self.path.join(key);
        let (draft, mut file) = self.draft().map_err(|error| at(&path, error))?;
        let written = file.write_all(value);
        drop(file);
        written.and_then(|()| fs::rename(&draft, &path)).map_err(|error| {
            let _ = fs::remove_file(&draft);
            at(&path, error)
        })
    }

    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let path = self.path.join(key);
        match self.read(&path) {
            Err(error) if is_absent(&error) => Ok(None),
            value => value.map(Some).map_err(|error| at(&path, error)),
        }
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        let path = self.path.join(key);
        match fs::remove_file(&path) {
            Err(error) if !is_absent(&error) => Err(at(&path, error)),
            _ => Ok(()),
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.made {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle)
}

fn at(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
