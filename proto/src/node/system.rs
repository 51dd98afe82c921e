//! What differs when setsort is installed from packages, where the nodes and the operator are different users.

use std::{os::unix::fs::MetadataExt, path::Path};

use nix::sys::stat::{Mode, umask};

pub const SETTINGS: &str = "/etc/setsort/setsort.toml";
pub const DATA_DIR: &str = "/var/lib/setsort";
pub const JOIN_GROUP: &str = "you may not use the rig's files in /etc/setsort; run `sudo usermod -aG setsort,dialout,video $USER`, and log in again";

/// A build of one's own, or a test, must not find the real rig on the same computer.
pub fn is_packaged() -> bool {
    std::env::current_exe().is_ok_and(|program| program.starts_with("/usr/bin"))
}

/// Whether the folder was made for a group, such as the nodes' users and the operator.
pub fn is_shared(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|about| about.mode() & Mode::S_ISGID.bits() != 0)
}

/// From now on, the group may write what this process makes.
pub(super) fn share_new_files() {
    umask(umask(Mode::S_IRWXO) - Mode::S_IRWXG);
}

/// There may be a rig here that this user cannot see.
pub fn is_shut_out() -> bool {
    is_packaged()
        && std::fs::File::open(SETTINGS).is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
}
