//! The board's serial port.

use std::{
    fs::File,
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{FileTypeExt, OpenOptionsExt},
    },
    path::Path,
    time::Duration,
};

use nix::{
    errno::Errno,
    fcntl::{FlockArg, OFlag},
};
use setsort_proto::{Trouble, TroubleKind};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::unix::pipe,
    time,
};
use tokio_serial::{ErrorKind, SerialPortBuilderExt};

/// A port that takes no bytes for this long is stuck, and must not hold up the node.
const WRITE_WITHIN: Duration = Duration::from_millis(200);

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Port {
    stream: Box<dyn Stream>,
}

impl Port {
    /// Fails if another program has it open.
    pub fn open(path: &str, baud: u32) -> io::Result<Self> {
        // The terminal's own exclusive mode would outlast a kill on a pseudo-terminal. A lock does not.
        let taken = || io::Error::other("another program has it open");
        let opened = tokio_serial::new(path, baud).exclusive(false).open_native_async();
        // qemu-user lacks the call that sets a baud rate, and an emulated board needs none.
        let is_emulated = || Path::new(path).canonicalize().is_ok_and(|device| device.starts_with("/dev/pts"));
        if opened.as_ref().is_err_and(|error| error.description == Errno::ENOSYS.desc()) && is_emulated() {
            return Self::open_as_it_is(path);
        }
        let stream = opened.map_err(|error| if error.kind == ErrorKind::NoDevice { taken() } else { error.into() })?;
        #[expect(deprecated, reason = "its successor wants to own the descriptor")]
        let locked = nix::fcntl::flock(stream.as_raw_fd(), FlockArg::LockExclusiveNonblock);
        locked.map_err(|_| taken())?;
        Ok(Self { stream: Box::new(stream) })
    }

    fn open_as_it_is(path: &str) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .custom_flags((OFlag::O_NONBLOCK | OFlag::O_NOCTTY).bits())
            .open(path)?;
        let (reader, writer) =
            (pipe::Receiver::from_file_unchecked(file.try_clone()?)?, pipe::Sender::from_file_unchecked(file)?);
        Ok(Self { stream: Box::new(tokio::io::join(reader, writer)) })
    }

    pub async fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = [0; 1024];
        match self.stream.read(&mut bytes).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(bytes[..count].to_vec()),
        }
    }

    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        time::timeout(WRITE_WITHIN, self.stream.write_all(bytes)).await?
    }
}

pub fn describe(path: &str, error: &io::Error) -> Trouble {
    let is_device = Path::new(path).metadata().is_ok_and(|about| about.file_type().is_char_device());
    let advice = match error.kind() {
        io::ErrorKind::PermissionDenied => "add this user to the group that owns it, usually dialout",
        io::ErrorKind::NotFound => "is the board plugged in? `setsort chute ports` lists the ports",
        _ if is_device || !Path::new(path).exists() => "check the board's cable, and `port` in [actuator]",
        _ => "that is no serial port, and `setsort chute ports` lists those that are",
    };
    Trouble::new(TroubleKind::Chute, format!("cannot use the serial port {path}: {error}"), Some(advice))
}
