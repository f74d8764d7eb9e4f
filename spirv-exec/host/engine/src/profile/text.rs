//! Profiles as TOML.

use super::{DeviceProfile, MAX_LOCAL_MEMORY, MAX_WORK_GROUP_SIZE};
use softwarp_abi::variant::MAX_SUB_GROUP_SIZE;
use std::collections::BTreeMap;
use std::fmt;
use toml::{Spanned, Value};

struct Key {
    name: &'static str,
    read: fn(&mut DeviceProfile, &Value) -> Result<(), String>,
    write: fn(&DeviceProfile) -> Value,
}

macro_rules! keys {
    ($($field:ident: $read:expr, $write:expr;)*) => {
        &[$(Key {
            name: stringify!($field),
            read: |profile, value| $read(value).map(|value| profile.$field = value),
            write: |profile| $write(profile.$field.clone()).into(),
        },)*]
    };
}

const KEYS: &[Key] = keys! {
    name: string, Value::from;
    max_work_group_size: group_size, Value::from;
    max_work_item_sizes: group_sizes, Vec::from;
    local_memory: local_size, describe_size;
    constant_memory: size, describe_size;
    global_memory: size, describe_size;
    max_allocation: size, describe_size;
    sub_group_size: sub_group_size, Value::from;
    opencl_c: version, describe_version;
    fp64: boolean, Value::from;
    fp16: boolean, Value::from;
    images: boolean, Value::from;
    denormals: boolean, Value::from;
};

pub fn parse(name: &str, text: &str) -> Result<DeviceProfile, String> {
    let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
        let number = line_at(error.span().map_or(0, |span| span.start));
        let line: String = text.lines().nth(number - 1).unwrap_or_default().chars().take(120).collect();
        format!("line {number}: {}\n  {line}", error.message())
    })?;
    if table.is_empty() {
        return Err("it has no keys".into());
    }
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let mut profile = DeviceProfile { name: name.into(), ..DeviceProfile::default() };
    for (key, value) in entries {
        assign(&mut profile, key.get_ref(), value)
            .map_err(|reason| format!("line {}: {reason}", line_at(key.span().start)))?;
    }
    if table.contains_key("global_memory") && !table.contains_key("max_allocation") {
        profile.max_allocation = profile.global_memory.div_ceil(2);
    }
    Ok(profile.settled())
}

fn assign(profile: &mut DeviceProfile, name: &str, value: &Value) -> Result<(), String> {
    match KEYS.iter().find(|key| key.name == name) {
        Some(key) => (key.read)(profile, value).map_err(|expected| format!("`{name}` is {value}: expected {expected}")),
        None if value.is_table() => Err(format!("unknown section `{name}`; a profile's keys come without one")),
        None => {
            let known = nearest(name, KEYS.iter().map(|key| key.name)).unwrap_or_default();
            Err(format!("unknown key `{name}`; the nearest is `{known}`"))
        }
    }
}

/// The known word that a mistyped one is most like.
pub fn nearest<T: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = T>) -> Option<T> {
    let typed: String = typed.chars().take(100).flat_map(char::to_lowercase).collect();
    let likeness = |word: &T| strsim::normalized_damerau_levenshtein(&typed, &word.as_ref().to_lowercase());
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Writes the profile as the TOML that reads back to it.
impl fmt::Display for DeviceProfile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        KEYS.iter().try_for_each(|key| writeln!(out, "{} = {}", key.name, (key.write)(self)))
    }
}

/// A size in the largest unit that keeps it exact.
pub fn describe_size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let (shift, unit) =
        units.into_iter().find(|(shift, _)| bytes > 0 && bytes.trailing_zeros() >= *shift).unwrap_or((0, "B"));
    format!("{} {unit}", bytes >> shift)
}

fn describe_version(version: u32) -> String {
    format!("{}.{}", version / 100, version / 10 % 10)
}

type Parsed<T> = Result<T, String>;

fn string(value: &Value) -> Parsed<String> {
    value.as_str().map(String::from).ok_or("text in quotes".into())
}

fn boolean(value: &Value) -> Parsed<bool> {
    value.as_bool().ok_or("true or false".into())
}

fn count(value: &Value, most: u32) -> Option<u32> {
    u32::try_from(value.as_integer()?).ok().filter(|count| (1..=most).contains(count))
}

fn group_size(value: &Value) -> Parsed<u32> {
    count(value, MAX_WORK_GROUP_SIZE).ok_or(format!("a whole number from 1 to {MAX_WORK_GROUP_SIZE}"))
}

fn group_sizes(value: &Value) -> Parsed<[u32; 3]> {
    let sizes = value.as_array().and_then(|sizes| sizes.iter().map(group_size).collect::<Parsed<Vec<_>>>().ok());
    sizes.and_then(|sizes| sizes.try_into().ok()).ok_or(format!("three numbers from 1 to {MAX_WORK_GROUP_SIZE}"))
}

fn sub_group_size(value: &Value) -> Parsed<u32> {
    count(value, MAX_SUB_GROUP_SIZE)
        .filter(|size| size.is_power_of_two())
        .ok_or(format!("a power of two up to {MAX_SUB_GROUP_SIZE}"))
}

fn size(value: &Value) -> Parsed<u64> {
    let bytes = match value {
        Value::Integer(bytes) => u64::try_from(*bytes).ok(),
        // Data sheets mean 1024 bytes by "KB" and the standard means 1000: neither is a safe guess.
        Value::String(text) if !text.contains(['i', 'I']) && text.to_lowercase().contains(['k', 'm', 'g', 't']) => None,
        Value::String(text) => text.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.0),
        _ => None,
    };
    let bytes = bytes.filter(|bytes| (1..=1 << 50).contains(bytes));
    bytes.ok_or("a number of bytes, or a size in KiB, MiB or GiB such as \"48 KiB\"".into())
}

fn local_size(value: &Value) -> Parsed<u64> {
    let bytes = size(value)?;
    (bytes <= MAX_LOCAL_MEMORY).then_some(bytes).ok_or(format!("at most {}", describe_size(MAX_LOCAL_MEMORY)))
}

fn version(value: &Value) -> Parsed<u32> {
    match value.as_str().map_or_else(|| value.to_string(), String::from).as_str() {
        "1.2" => Ok(120),
        "3.0" | "3" => Ok(300),
        _ => Err("\"1.2\" or \"3.0\"".into()),
    }
}
