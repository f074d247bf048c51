//! The three streams. The standard library has none on `wasm32-unknown-unknown`, so there they
//! call WASI directly.

#[cfg(not(target_arch = "wasm32"))]
pub use std::{
    io::{stderr, stdin, stdout},
    process::exit,
};
#[cfg(target_arch = "wasm32")]
pub use wasi::{exit, stderr, stdin, stdout};

#[cfg(target_arch = "wasm32")]
mod wasi {
    use std::io::{Error, Read, Result, Write};

    #[repr(C)]
    struct Buffer(*mut u8, usize);

    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    extern "C" {
        fn fd_read(fd: u32, buffers: *const Buffer, count: usize, done: *mut usize) -> u32;
        fn fd_write(fd: u32, buffers: *const Buffer, count: usize, done: *mut usize) -> u32;
        fn proc_exit(status: i32) -> !;
    }

    pub struct Stream(u32);

    pub fn stdin() -> Stream {
        Stream(0)
    }

    pub fn stdout() -> Stream {
        Stream(1)
    }

    pub fn stderr() -> Stream {
        Stream(2)
    }

    pub fn exit(status: i32) -> ! {
        // SAFETY: it takes no pointer.
        unsafe { proc_exit(status) }
    }

    fn checked(errno: u32, done: usize) -> Result<usize> {
        match errno {
            0 => Ok(done),
            _ => Err(Error::other(format!("WASI error {errno}"))),
        }
    }

    impl Read for Stream {
        fn read(&mut self, data: &mut [u8]) -> Result<usize> {
            let (buffer, mut done) = (Buffer(data.as_mut_ptr(), data.len()), 0);
            // SAFETY: the host writes only within `data`, and to `done`.
            let errno = unsafe { fd_read(self.0, &buffer, 1, &mut done) };
            checked(errno, done)
        }
    }

    impl Write for Stream {
        fn write(&mut self, data: &[u8]) -> Result<usize> {
            let (buffer, mut done) = (Buffer(data.as_ptr().cast_mut(), data.len()), 0);
            // SAFETY: the host only reads `data`, and writes to `done`.
            let errno = unsafe { fd_write(self.0, &buffer, 1, &mut done) };
            checked(errno, done)
        }

        fn flush(&mut self) -> Result<()> {
            Ok(())
        }
    }
}
