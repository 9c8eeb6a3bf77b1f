//! Fields to and from the schema message.

use polars_arrow_format::ipc::planus::{self, Vector};
use polars_arrow_format::ipc::{self as format, DateUnit, Precision, TimeUnit, Type, TypeRef};
use stoker_runtime::Result;

use crate::ipc::{damaged, unsupported};
use crate::{Field, Kind, Number};

const FEATURES_KEY: &str = "huggingface";
const EXTENSION_KEYS: [&str; 2] = ["ARROW:extension:name", "ARROW:extension:metadata"];
const UNITS: [(&str, TimeUnit); 4] = [
    ("s", TimeUnit::Second),
    ("ms", TimeUnit::Millisecond),
    ("us", TimeUnit::Microsecond),
    ("ns", TimeUnit::Nanosecond),
];
const MAX_DEPTH: usize = 32;
/// Fields may share their children, so a small file could describe a vast tree.
const MAX_FIELDS: usize = 1 << 20;

/// The type and width of a dtype such as `timestamp[s, tz=UTC]` or `decimal128(10, 2)`.
pub fn opaque(dtype: &str) -> Option<(Type, usize)> {
    let (name, arguments) = dtype.split_once(['[', '(']).unwrap_or((dtype, "]"));
    let arguments = arguments.strip_suffix([']', ')'])?;
    let (first, second) = arguments.split_once(',').map_or((arguments, None), |(a, b)| (a, Some(b.trim())));
    let unit = || UNITS.iter().find(|(name, _)| *name == first).map(|&(_, unit)| unit);
    Some(match (name, first, second) {
        ("date32", "", None) => (Type::Date(format::Date { unit: DateUnit::Day }.into()), 4),
        ("date64", "", None) => (Type::Date(format::Date { unit: DateUnit::Millisecond }.into()), 8),
        ("time32", "s" | "ms", None) => (Type::Time(format::Time { unit: unit()?, bit_width: 32 }.into()), 4),
        ("time64", "us" | "ns", None) => {
            (Type::Time(format::Time { unit: unit()?, bit_width: 64 }.into()), 8)
        }
        ("duration", _, None) => (Type::Duration(format::Duration { unit: unit()? }.into()), 8),
        ("timestamp", ..) => {
            let timezone =
                if let Some(zone) = second { Some(zone.strip_prefix("tz=")?.into()) } else { None };
            (Type::Timestamp(format::Timestamp { unit: unit()?, timezone }.into()), 8)
        }
        ("decimal128" | "decimal256", _, Some(scale)) => {
            let (bit_width, precision, scale) =
                (name[7..].parse().ok()?, first.parse().ok()?, scale.parse().ok()?);
            (Type::Decimal(format::Decimal { precision, scale, bit_width }.into()), bit_width as usize / 8)
        }
        ("fixed_size_binary", _, None) => {
            let byte_width = first.parse().ok().filter(|&width| width > 0)?;
            (Type::FixedSizeBinary(format::FixedSizeBinary { byte_width }.into()), byte_width as usize)
        }
        _ => return None,
    })
}

fn pair(key: &str, value: &str) -> format::KeyValue {
    format::KeyValue { key: Some(key.into()), value: Some(value.into()) }
}

pub fn encode(columns: &Field, features: Option<&str>) -> format::Schema {
    format::Schema {
        endianness: format::Endianness::Little,
        fields: Some(columns.children.iter().map(encode_field).collect()),
        custom_metadata: features.map(|features| vec![pair(FEATURES_KEY, features)]),
        features: None,
    }
}

fn encode_field(field: &Field) -> format::Field {
    let float = |precision| Type::FloatingPoint(format::FloatingPoint { precision }.into());
    let type_ = match field.kind {
        Kind::Null => Type::Null(Box::default()),
        Kind::Bool => Type::Bool(Box::default()),
        Kind::Number(Number::F16) => float(Precision::Half),
        Kind::Number(Number::F32) => float(Precision::Single),
        Kind::Number(Number::F64) => float(Precision::Double),
        Kind::Number(number) => Type::Int(
            format::Int { bit_width: 8 * number.width() as i32, is_signed: !number.is_unsigned() }.into(),
        ),
        Kind::Text { large: false } => Type::Utf8(Box::default()),
        Kind::Text { large: true } => Type::LargeUtf8(Box::default()),
        Kind::Bytes { large: false } => Type::Binary(Box::default()),
        Kind::Bytes { large: true } => Type::LargeBinary(Box::default()),
        Kind::Opaque { ref dtype, .. } => opaque(dtype).expect("the dtype was parsed before").0,
        Kind::List { large: false } => Type::List(Box::default()),
        Kind::List { large: true } => Type::LargeList(Box::default()),
        Kind::FixedList(size) => Type::FixedSizeList(format::FixedSizeList { list_size: size as i32 }.into()),
        Kind::Struct => Type::Struct(Box::default()),
    };
    let [name_key, metadata_key] = EXTENSION_KEYS;
    format::Field {
        name: Some(field.name.clone()),
        nullable: true,
        type_: Some(type_),
        dictionary: None,
        children: Some(field.children.iter().map(encode_field).collect()),
        custom_metadata: (field.extension.as_ref())
            .map(|(name, metadata)| vec![pair(name_key, name), pair(metadata_key, metadata)]),
    }
}

type Pairs<'a> = Option<Vector<'a, planus::Result<format::KeyValueRef<'a>>>>;

/// None if the value is not text, as the pickles that old versions of `datasets` put there are not.
fn look_up(pairs: Pairs<'_>, key: &str) -> Option<String> {
    let found = pairs?.iter().flatten().find(|pair| pair.key().is_ok_and(|name| name == Some(key)))?;
    found.value().ok()?.map(Into::into)
}

/// The columns as one struct, and the JSON of their features.
pub fn decode(schema: format::SchemaRef<'_>) -> Result<(Field, Option<String>)> {
    if schema.endianness().map_err(damaged)? != format::Endianness::Little {
        return Err(unsupported("big-endian data"));
    }
    let children = decode_fields(schema.fields().map_err(damaged)?, 0, &mut 0)?;
    let columns = Field { kind: Kind::Struct, children, ..Field::default() };
    columns.check()?;
    Ok((columns, look_up(schema.custom_metadata().map_err(damaged)?, FEATURES_KEY)))
}

fn decode_fields(
    fields: Option<Vector<'_, planus::Result<format::FieldRef<'_>>>>,
    depth: usize,
    count: &mut usize,
) -> Result<Vec<Field>> {
    let decode_one = |field: planus::Result<format::FieldRef<'_>>| {
        *count += 1;
        if depth > MAX_DEPTH || *count > MAX_FIELDS {
            return Err(damaged(format_args!(
                "its schema is over {MAX_DEPTH} deep, or has over {MAX_FIELDS} fields"
            )));
        }
        let field = field.map_err(damaged)?;
        let name = field.name().map_err(damaged)?.unwrap_or_default();
        let kind = dtype(field).map_err(damaged)?.and_then(|dtype| dtype.try_into().ok());
        let pairs = field.custom_metadata().map_err(damaged)?;
        let [extension, metadata] = EXTENSION_KEYS.map(|key| look_up(pairs, key));
        Ok(Field {
            name: name.into(),
            kind: kind.ok_or_else(|| unsupported(&format!("the type of {name:?}")))?,
            children: decode_fields(field.children().map_err(damaged)?, depth + 1, count)?,
            extension: extension.zip(metadata).filter(|(name, _)| name != "arrow.py_extension_type"),
            ..Field::default()
        })
    };
    fields.into_iter().flatten().map(decode_one).collect()
}

fn dtype(field: format::FieldRef<'_>) -> planus::Result<Option<String>> {
    let unit = |unit: TimeUnit| UNITS[unit as usize].0;
    let (Some(type_), None) = (field.type_()?, field.dictionary()?) else { return Ok(None) };
    Ok(Some(match type_ {
        TypeRef::Null(_) => "null".into(),
        TypeRef::Bool(_) => "bool".into(),
        TypeRef::Int(int) => format!("{}int{}", if int.is_signed()? { "" } else { "u" }, int.bit_width()?),
        TypeRef::FloatingPoint(float) => format!("float{}", 16 << float.precision()? as usize),
        TypeRef::Utf8(_) => "string".into(),
        TypeRef::LargeUtf8(_) => "large_string".into(),
        TypeRef::Binary(_) => "binary".into(),
        TypeRef::LargeBinary(_) => "large_binary".into(),
        TypeRef::List(_) => "list".into(),
        TypeRef::LargeList(_) => "large_list".into(),
        TypeRef::FixedSizeList(list) => format!("fixed_size_list[{}]", list.list_size()?),
        TypeRef::Struct(_) => "struct".into(),
        TypeRef::Date(date) => format!("date{}", 32 << date.unit()? as usize),
        TypeRef::Time(time) => format!("time{}[{}]", time.bit_width()?, unit(time.unit()?)),
        TypeRef::Duration(duration) => format!("duration[{}]", unit(duration.unit()?)),
        TypeRef::Timestamp(stamp) => match stamp.timezone()? {
            None | Some("") => format!("timestamp[{}]", unit(stamp.unit()?)),
            Some(zone) => format!("timestamp[{}, tz={zone}]", unit(stamp.unit()?)),
        },
        TypeRef::Decimal(decimal) => {
            format!("decimal{}({}, {})", decimal.bit_width()?, decimal.precision()?, decimal.scale()?)
        }
        TypeRef::FixedSizeBinary(binary) => format!("fixed_size_binary[{}]", binary.byte_width()?),
        _ => return Ok(None),
    }))
}
