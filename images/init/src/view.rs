//! The file system that a confined provider sees: a new root with little in it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, umask};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{chdir, pivot_root};
use nix::{NixPath, libc};

use crate::about;
use crate::visible_paths::{DEVICES, Entry, PathRules, open_path};

pub const SCRATCH: &str = "/tmp";

const LINKS: &[(&str, &str)] = &[
    ("dev/fd", "/proc/self/fd"),
    ("dev/stdin", "/proc/self/fd/0"),
    ("dev/stdout", "/proc/self/fd/1"),
    ("dev/stderr", "/proc/self/fd/2"),
    ("dev/shm", SCRATCH),
];
const NONE: Option<&str> = None;
const PLAIN: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

pub fn enter(scratch_bytes: u64, paths: &PathRules) -> io::Result<()> {
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .map_err(about("making mounts private"))?;
    umask(Mode::from_bits_truncate(0o022));

    // Opened first, because the new root is put together on top of /tmp, where some of them are.
    let entries = paths.list_visible()?;
    mount_new("tmpfs", "/tmp", "mode=0755")?;
    chdir("/tmp")?;
    mount_new("tmpfs", "tmp", &format!("mode=1777,size={scratch_bytes}"))?;
    mount_new("proc", "proc", "")?;
    for (path, entry) in entries {
        show(&path, &entry).map_err(about(format_args!("mounting {}", path.display())))?;
    }
    for device in DEVICES {
        if let Ok(source) = open_path(device) {
            show(Path::new(device), &Entry::Tree(source))?;
        }
    }
    for (link, target) in LINKS {
        symlink(target, link)?;
    }

    // As pivot_root(2) describes: the old root ends up on top of the new one, and is taken off.
    pivot_root(".", ".").map_err(about("changing the root"))?;
    umount2(".", MntFlags::MNT_DETACH)?;
    chdir("/")?;
    make_read_only(Path::new("/"))
}

fn mount_new(kind: &str, target: &str, options: &str) -> io::Result<()> {
    fs::create_dir_all(target)?;
    mount(Some(kind), target, Some(kind), PLAIN, Some(options))
        .map_err(about(format_args!("mounting {kind}")))
}

/// Puts `entry` at `path` under the working directory.
fn show(path: &Path, entry: &Entry) -> io::Result<()> {
    let target = Path::new(".").join(path.strip_prefix("/").map_err(io::Error::other)?);
    if target.symlink_metadata().is_ok() {
        // It came with a directory above it.
        return Ok(());
    }
    fs::create_dir_all(target.parent().unwrap_or(&target))?;
    let source = match entry {
        Entry::Symlink(link_target) => return symlink(link_target, target),
        Entry::Tree(source) => source,
    };
    let kind = source.metadata()?.file_type();
    if kind.is_dir() {
        fs::create_dir(&target)?;
    } else {
        File::create(&target)?;
    }
    let source = format!("/proc/self/fd/{}", source.as_raw_fd());
    mount(Some(source.as_str()), &target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
    if kind.is_dir() || kind.is_file() { make_all_below_read_only(&target) } else { Ok(()) }
}

/// A remount leaves out the mounts below, such as a `/usr/local` on a disk of its own.
#[expect(unsafe_code)]
fn make_all_below_read_only(target: &Path) -> io::Result<()> {
    let attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: mount_setattr(2) reads the path and one `mount_attr`, which both outlive the call.
    let result = target.with_nix_path(|path| unsafe {
        let (from, flags, size) = (libc::AT_FDCWD, libc::AT_RECURSIVE, size_of_val(&change));
        libc::syscall(libc::SYS_mount_setattr, from, path.as_ptr(), flags, &raw const change, size)
    })?;
    match Errno::result(result) {
        Ok(_) => Ok(()),
        // Linux has had it since 5.12.
        Err(Errno::ENOSYS) => remount_each_read_only(&target.canonicalize()?),
        Err(errno) => Err(errno.into()),
    }
}

fn remount_each_read_only(target: &Path) -> io::Result<()> {
    let mount_table = fs::read("/proc/self/mountinfo")?;
    let lines = mount_table.split(|&byte| byte == b'\n');
    let mount_points = lines.filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
    for mount_point in mount_points.map(unescape_mount_point).filter(|it| it.starts_with(target)) {
        // The provider cannot reach a mount point that this process cannot.
        if mount_point.exists() {
            make_read_only(&mount_point)?;
        }
    }
    Ok(())
}

/// The kernel writes whitespace and backslashes as a backslash and three octal digits.
fn unescape_mount_point(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0, |value, digit| (value << 3) | (digit & 7)));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

fn make_read_only(target: &Path) -> io::Result<()> {
    let mut flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | PLAIN;
    // In a user namespace, a remount that would drop a restriction is refused.
    flags.set(MsFlags::MS_NOEXEC, statvfs(target)?.flags().contains(FsFlags::ST_NOEXEC));
    Ok(mount(NONE, target, NONE, flags, NONE)?)
}
