//! Reading descriptions, with errors that say what is wrong in the terms of whoever wrote them.

use serde::de::value::Error as Refusal;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};
use serde_json::Value;

/// Reads `value`, and refuses any field that `T` does not know.
pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    let mut unknown = None;
    let read = serde_ignored::deserialize(value, |path| {
        if let serde_ignored::Path::Map { key, .. } = path {
            unknown.get_or_insert(key);
        }
    });
    match (read, unknown) {
        (Ok(_), Some(field)) => Err(format!("unknown field `{field}`")),
        (read, _) => read.map_err(|cause| {
            let kinds = r#"expected a kind with its fields, such as the parameter {"float": 0.5}"#;
            cause.to_string().replace("expected string or map", kinds)
        }),
    }
}

/// The names of the variants of the enum `T`.
pub(crate) fn variants<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut names: &[&str] = &[];
    drop(T::deserialize(VariantNames(&mut names)));
    names
}

/// Notes the names that a derived `Deserialize` asks for, and reads nothing.
struct VariantNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for VariantNames<'_> {
    type Error = Refusal;

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        *self.0 = names;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Refusal> {
        Err(Refusal::custom("there is nothing to read"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
