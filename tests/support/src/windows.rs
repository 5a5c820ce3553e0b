//! What the tests do differently on Windows.
#![allow(
    unsafe_code,
    reason = "the standard library reads no access list, and sends no Ctrl+Break"
)]

use std::{
    os::windows::{ffi::OsStrExt, io::AsRawHandle},
    path::Path,
    process::{Child, Command},
    ptr::null_mut,
};

use windows_sys::Win32::{
    Foundation::FARPROC,
    Security::{
        Authorization::ConvertSecurityDescriptorToStringSecurityDescriptorW,
        DACL_SECURITY_INFORMATION, GetFileSecurityW, OWNER_SECURITY_INFORMATION,
    },
    System::{
        Console::CTRL_BREAK_EVENT,
        LibraryLoader::{GetModuleHandleA, GetProcAddress},
        Threading::{CreateRemoteThread, LPTHREAD_START_ROUTINE},
    },
};

/// Whether only its owner can open this file or folder. Wine always lists the system too.
pub fn is_private(path: impl AsRef<Path>) -> bool {
    // Such as `O:S-1-5-21-1D:P(A;;FA;;;S-1-5-21-1)`.
    let text = security_of(path.as_ref());
    let (owner, list) = text.strip_prefix("O:").unwrap().split_once("D:").unwrap();
    let mut named = list
        .split('(')
        .skip(1)
        .map(|entry| entry.trim_end_matches(')').rsplit(';').next().unwrap());
    list.contains(owner) && named.all(|name| name == owner || name == "SY")
}

fn security_of(path: &Path) -> String {
    let name: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
    let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    let (mut buffer, mut length, mut text) = ([0_usize; 512], 0, null_mut());
    let descriptor = buffer.as_mut_ptr().cast();
    // SAFETY: each result goes to a valid place of the stated size, and is read only after a success.
    unsafe {
        assert_ne!(
            GetFileSecurityW(name.as_ptr(), parts, descriptor, 4096, &mut length),
            0
        );
        assert_ne!(
            ConvertSecurityDescriptorToStringSecurityDescriptorW(
                descriptor,
                1,
                parts,
                &mut text,
                &mut length
            ),
            0
        );
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
            .trim_end_matches('\0')
            .to_owned()
    }
}

/// Windows has no modes, and the binary asks for none there.
pub fn chmod(_: impl AsRef<Path>, _: u32) {}

/// A link would need a privilege.
pub(crate) fn give_second_name(binary: &Path, name: &Path) {
    std::fs::copy(binary, name).unwrap();
}

/// Keeps the program's state in `folder`. Sockets need `SystemRoot`.
pub(crate) fn prepare(command: &mut Command, folder: &Path) {
    command
        .env("LOCALAPPDATA", folder.join("state"))
        .env("SystemRoot", std::env::var_os("SystemRoot").unwrap());
}

/// Delivers Ctrl+Break as a console does, by a new thread in the child. So the tests need no console of their own.
pub(crate) fn ask_to_stop(child: &Child) {
    // SAFETY: `CtrlRoutine` is a thread's entry point, at the same address in every process, and takes the event's number.
    unsafe {
        let routine = GetProcAddress(
            GetModuleHandleA(c"kernelbase.dll".as_ptr().cast()),
            c"CtrlRoutine".as_ptr().cast(),
        );
        let routine = std::mem::transmute::<FARPROC, LPTHREAD_START_ROUTINE>(routine);
        let event = std::ptr::without_provenance(CTRL_BREAK_EVENT as usize);
        assert!(routine.is_some());
        assert!(
            !CreateRemoteThread(
                child.as_raw_handle(),
                null_mut(),
                0,
                routine,
                event,
                0,
                null_mut()
            )
            .is_null()
        );
    }
}
