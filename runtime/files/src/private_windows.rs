//! Owner-only files on Windows: an access list that names the current user, and inherits nothing.

#![allow(
    unsafe_code,
    reason = "the standard library cannot create a file with an access list"
)]

use std::{
    ffi::{OsStr, c_void},
    fs::File,
    io,
    os::windows::{
        ffi::OsStrExt,
        io::{AsRawHandle, FromRawHandle, OwnedHandle},
    },
    path::Path,
    ptr::null_mut,
};

use windows_sys::Win32::{
    Foundation::{GENERIC_READ, GENERIC_WRITE, INVALID_HANDLE_VALUE, LocalFree},
    Security::{
        Authorization::{
            ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW,
            SDDL_REVISION_1,
        },
        GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
    },
    Storage::FileSystem::{
        CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE,
        FILE_SHARE_READ, FILE_SHARE_WRITE,
    },
    System::Threading::{GetCurrentProcess, OpenProcessToken},
};

/// Memory that Windows allocated for us.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a call whose result `LocalFree` releases, and is freed once.
        unsafe { LocalFree(self.0) };
    }
}

/// Fails if the file exists.
pub fn create_new(path: &Path) -> io::Result<File> {
    let (name, descriptor) = (wide(path.as_os_str())?, owner_only("")?);
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the name ends in a zero, and it and the descriptor outlive the call.
    let handle = unsafe {
        CreateFileW(
            name.as_ptr(),
            GENERIC_READ | GENERIC_WRITE,
            sharing,
            &attributes(&descriptor),
            CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL,
            null_mut(),
        )
    };
    check((handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: the handle is open, and nothing else owns it.
    Ok(unsafe { File::from_raw_handle(handle) })
}

/// With any missing folders above it. An existing one is left as it is.
pub fn create_folder(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_folder)?;
    let (name, descriptor) = (wide(path.as_os_str())?, owner_only("OICI")?);
    // SAFETY: as in `create_new`.
    let created = check(unsafe { CreateDirectoryW(name.as_ptr(), &attributes(&descriptor)) });
    // Another process may have been first.
    created.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

fn attributes(descriptor: &Local) -> SECURITY_ATTRIBUTES {
    SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    }
}

/// The user is named, since an elevated process would otherwise make all administrators the owner.
fn owner_only(inheritance: &str) -> io::Result<Local> {
    let user = current_user()?;
    let text = wide(format!("O:{user}D:P(A;{inheritance};FA;;;{user})").as_ref())?;
    let mut descriptor = Local(null_mut());
    // SAFETY: the text ends in a zero, and the result goes to a valid place.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    Ok(descriptor)
}

/// Such as `S-1-5-21-…`.
fn current_user() -> io::Result<String> {
    let (mut token, mut length, mut text) = (null_mut(), 0, null_mut());
    // Aligned for `TOKEN_USER`, with room for the longest id after it.
    let mut buffer = [0_usize; 32];
    // SAFETY: each result goes to a valid place of the stated size, and is read only after a success.
    // The id lies within `buffer`, and its text ends in a zero.
    unsafe {
        check(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &mut token,
        ))?;
        let token = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            buffer.as_mut_ptr().cast(),
            size_of_val(&buffer) as u32,
            &mut length,
        ))?;
        check(ConvertSidToStringSidW(
            (*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid,
            &mut text,
        ))?;
        let _owner = Local(text.cast());
        let units: Vec<_> = (0..)
            .map(|at| *text.add(at))
            .take_while(|unit| *unit != 0)
            .collect();
        Ok(String::from_utf16_lossy(&units))
    }
}

fn wide(text: &OsStr) -> io::Result<Vec<u16>> {
    if text.encode_wide().any(|unit| unit == 0) {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    Ok(text.encode_wide().chain([0]).collect())
}

fn check(result: i32) -> io::Result<()> {
    if result == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
