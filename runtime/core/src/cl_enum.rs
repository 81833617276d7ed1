//! The one way that enumerations of the C API are declared.

/// Declares an enum whose variants have a value and a name in the C API.
macro_rules! cl_enum {
    ($(#[$doc:meta])* pub enum $name:ident { $($variant:ident = $value:literal $c_name:literal,)* }) => {
        $(#[$doc])*
        ///
        /// `as u32` gives its value in the C API.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum $name {
            $(#[doc = concat!("`", $c_name, "`")] $variant = $value,)*
        }

        impl $name {
            /// The variant with this value in the C API.
            pub fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($value => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The name in the C API.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $c_name,)*
                }
            }
        }
    };
}
