//! A JSON object, written field by field. A derived serialiser escapes every key, which took most of a record's time.

/// An object that is open at the end of some text. Dropping it closes it.
pub(super) struct Object<'t>(&'t mut Vec<u8>);

impl<'t> Object<'t> {
    pub(super) fn open(text: &'t mut Vec<u8>) -> Self {
        text.push(b'{');
        Self(text)
    }

    /// Begins a field. The key is not escaped.
    #[inline(always)]
    fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        if self.0.last() != Some(&b'{') {
            self.0.push(b',');
        }
        self.0.push(b'"');
        self.0.extend_from_slice(key.as_bytes());
        self.0.extend_from_slice(b"\":");
        self.0
    }

    #[inline(always)]
    pub(super) fn number(&mut self, key: &'static str, value: impl itoa::Integer) -> &mut Self {
        digits(self.key(key), value);
        self
    }

    /// Nanoseconds, as microseconds with three decimals.
    #[inline(always)]
    pub(super) fn micros(&mut self, key: &'static str, nanos: u64) -> &mut Self {
        self.number(key, nanos / 1000);
        let digit = |unit: u64| b'0' + (nanos / unit % 10) as u8;
        self.0.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
        self
    }

    #[inline(always)]
    pub(super) fn text(&mut self, key: &'static str, value: &str) -> &mut Self {
        serde_json::to_writer(self.key(key), value).expect("it goes to memory");
        self
    }

    #[inline(always)]
    pub(super) fn numbers(
        &mut self,
        key: &'static str,
        values: impl IntoIterator<Item: itoa::Integer>,
    ) -> &mut Self {
        self.key(key).push(b'[');
        for (index, value) in values.into_iter().enumerate() {
            if index > 0 {
                self.0.push(b',');
            }
            digits(self.0, value);
        }
        self.0.push(b']');
        self
    }

    #[inline(always)]
    pub(super) fn object(&mut self, key: &'static str) -> Object<'_> {
        Object::open(self.key(key))
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        self.0.push(b'}');
    }
}

fn digits(text: &mut Vec<u8>, value: impl itoa::Integer) {
    text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}
