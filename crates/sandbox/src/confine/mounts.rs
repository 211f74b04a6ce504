//! The full tier's view of the files: all read-only, with the policy's paths mounted on top.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, FileType, fstat};
use rustix::mount::{
    MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change, move_mount,
    open_tree,
};

use super::fault::at;
use crate::place;
use crate::policy::{Access, DEVICES, Policy};

const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
const NO_DEVICES: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NODEV;

pub fn arrange(policy: &Policy) -> io::Result<()> {
    let root = Path::new("/");
    mount_change(root, MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).map_err(at("mounts"))?;

    // A mount point cannot be renamed, so mounting a folder on itself pins it.
    let mut layers: BTreeMap<&Path, Access> = policy.pinned().into_iter().map(|path| (path, Access::Write)).collect();
    layers.extend(policy.rules.iter().map(|(path, access)| (path.as_path(), *access)));
    let root_is_writable = layers.remove(root) == Some(Access::Write);

    // The copies are taken first, while everything is still writable and in sight.
    let mut copies = BTreeMap::new();
    let shown = layers.iter().filter(|layer| *layer.1 != Access::Hidden).map(|(path, access)| (*path, *access));
    for (path, access) in DEVICES.map(|device| (Path::new(device), Access::Read)).into_iter().chain(shown) {
        if path.exists() {
            copies.insert(path, copy(path, access).map_err(at(path.display()))?);
        }
    }
    let everywhere = if root_is_writable { NO_DEVICES } else { NO_DEVICES | READ_ONLY };
    set_attributes(&File::open(root)?, everywhere, libc::AT_RECURSIVE).map_err(at("read-only mounts"))?;

    layers.extend(copies.keys().map(|path| (*path, Access::Read)));
    let mut covers = Vec::new();
    for path in layers.into_keys() {
        match copies.get(path) {
            Some(tree) => attach(tree, path),
            None => hide(path).map(|cover| covers.extend(cover)),
        }
        .map_err(at(path.display()))?;
    }
    // Covers stayed writable for the mount points that were made in them.
    covers.iter().try_for_each(|cover| set_attributes(cover, READ_ONLY, 0))
}

fn copy(path: &Path, access: Access) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(CWD, path, flags)?;
    let mut attributes = MountAttrFlags::empty();
    attributes.set(READ_ONLY, access != Access::Write);
    attributes.set(NO_DEVICES, access == Access::Hidden || !path.starts_with("/dev"));
    set_attributes(&tree, attributes, libc::AT_RECURSIVE)?;
    Ok(tree)
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    if !path.exists() {
        let is_folder = place::kind(&fstat(tree)?) == FileType::Directory;
        fs::create_dir_all(path.parent().filter(|_| !is_folder).unwrap_or(path))?;
        if !is_folder {
            File::create(path)?;
        }
    }
    Ok(move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// Covers a folder with an empty one, which it returns, and a file with one that cannot be opened.
fn hide(path: &Path) -> io::Result<Option<File>> {
    let Ok(found) = fs::metadata(path) else { return Ok(None) };
    if !found.is_dir() {
        let attached = attach(&copy("/dev/null".as_ref(), Access::Hidden)?, path);
        // A socket of the host can go at any moment.
        return if path.exists() { attached.map(|()| None) } else { Ok(None) };
    }
    if path == "/proc" {
        return fresh("proc", path, MountFlags::RDONLY | MountFlags::NODEV, c"").map(|()| None);
    }
    fresh("tmpfs", path, MountFlags::NODEV, c"mode=755")?;
    if path == "/dev" {
        furnish_devices()?;
    }
    File::open(path).map(Some)
}

fn furnish_devices() -> io::Result<()> {
    fs::create_dir("/dev/shm")?;
    fresh("tmpfs", "/dev/shm".as_ref(), MountFlags::NODEV, c"mode=1777")?;
    fs::create_dir("/dev/pts")?;
    fresh("devpts", "/dev/pts".as_ref(), MountFlags::NOEXEC, c"newinstance,ptmxmode=0666,mode=0620")?;
    symlink("pts/ptmx", "/dev/ptmx")?;
    symlink("/proc/self/fd", "/dev/fd")?;
    let mut streams = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().enumerate();
    streams.try_for_each(|(number, stream)| symlink(format!("fd/{number}"), stream))
}

fn fresh(system: &str, path: &Path, flags: MountFlags, options: &CStr) -> io::Result<()> {
    Ok(mount(system, path, system, flags | MountFlags::NOSUID, options)?)
}

/// `mount_setattr`, which came with Linux 5.12 and has no wrapper.
fn set_attributes(mount: &impl AsFd, set: MountAttrFlags, flags: libc::c_int) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set: set.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (mount, flags, size) = (mount.as_fd().as_raw_fd(), flags | libc::AT_EMPTY_PATH, size_of_val(&attributes));
    // SAFETY: the pointers outlive the call, and `size` is that of `attributes`.
    let status = unsafe { libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, &attributes, size) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
