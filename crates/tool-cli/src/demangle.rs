//! Names as their source spells them, for people to read.

use std::fmt;

/// The C++ or Rust name that `name` stands for; `None` if it is not mangled.
pub fn demangle(name: &[u8]) -> Option<String> {
    // Without this prefix, the C function `f` would be read as the type `float`.
    if !name.starts_with(b"_Z") && !name.starts_with(b"_R") {
        return None;
    }
    // Rust's older names are valid C++ names too, but end in a hash that only its demangler drops.
    if let Ok(rust) = rustc_demangle::try_demangle(str::from_utf8(name).ok()?) {
        return Some(format!("{rust:#}"));
    }
    let mut text = BoundedText(String::new());
    cpp_demangle::Symbol::new(name)
        .ok()?
        .structured_demangle(&mut text, &Default::default())
        .ok()?;
    Some(text.0)
}

/// A mangled name refers back to its own parts, so its text can grow exponentially.
struct BoundedText(String);

impl fmt::Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        const MAX_LEN: usize = 1 << 20;
        self.0.push_str(text);
        if self.0.len() > MAX_LEN { Err(fmt::Error) } else { Ok(()) }
    }
}
