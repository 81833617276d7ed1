//! Imports that name a built-in of OpenCL C, which a translator leaves behind when it has no instruction for one.
//!
//! The names are mangled as in the Itanium C++ ABI. Only scalars and vectors are read, and only for their signs.

/// The built-in's name, and whether each parameter is signed.
pub fn built_in(mangled: &str) -> Option<(&str, Vec<bool>)> {
    let (length, rest) = split_digits(mangled.strip_prefix("_Z")?);
    let (name, mut rest) = rest.split_at_checked(length.parse().ok()?)?;
    if name.starts_with("__") || oxalis_builtins::overloads(name).is_empty() {
        return None;
    }
    // `S_` repeats the first vector type, `S0_` the second, and so on.
    let (mut signs, mut vectors) = (Vec::new(), Vec::new());
    while !rest.is_empty() && rest != "v" {
        let is_signed;
        if let Some(vector) = rest.strip_prefix("Dv") {
            (is_signed, rest) = scalar(split_digits(vector).1.strip_prefix('_')?)?;
            vectors.push(is_signed);
        } else if let Some((index, after)) = rest.strip_prefix('S').map(split_digits) {
            let index = if index.is_empty() { 0 } else { usize::from(index.parse::<u8>().ok()?) + 1 };
            (is_signed, rest) = (*vectors.get(index)?, after.strip_prefix('_')?);
        } else {
            (is_signed, rest) = scalar(rest)?;
        }
        signs.push(is_signed);
    }
    Some((name, signs))
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn scalar(text: &str) -> Option<(bool, &str)> {
    let signed = text.strip_prefix("Dh").or(text.strip_prefix(['a', 'c', 's', 'i', 'l', 'f', 'd']));
    signed.map(|rest| (true, rest)).or(text.strip_prefix(['h', 't', 'j', 'm']).map(|rest| (false, rest)))
}
