//! The disk cache. An entry is a file with a checksum, written under another name and then renamed, so any number of
//! processes share a cache without locks. Whatever goes wrong is a miss.

use crate::{Settings, host};
use serde::{Serialize, de::DeserializeOwned};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub type Key = blake3::Hash;

/// Each folder, named by a key's first digit, is trimmed alone.
const SHARDS: u64 = 16;
/// A shard is trimmed about this often while its share of the limit is written.
const TRIMS_PER_FILL: u64 = 16;
/// The least that a file takes on disk.
const BLOCK: u64 = 4096;
/// How stale an entry's time of use may be; renewing it at every hit would be a write.
const USE_PRECISION: Duration = Duration::from_secs(3600);

pub struct Cache {
    folder: PathBuf,
    shard_limit: u64,
}

pub fn key(parts: &impl Serialize) -> Key {
    postcard::to_io(parts, blake3::Hasher::new()).expect("a hasher takes any bytes").finalize()
}

impl Cache {
    /// Touches nothing on disk.
    pub fn new(settings: &Settings) -> Option<Self> {
        let absolute = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = match &settings.cache_dir {
            Some(folder) => std::path::absolute(folder).ok()?,
            None => absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("softwarp"),
        };
        settings.cache.then_some(Self { folder, shard_limit: settings.cache_size / SHARDS })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        self.read(key).inspect_err(|error| log::debug!("cache miss for {key}: {error}")).ok()
    }

    pub fn put(&self, key: &Key, value: &impl Serialize) {
        if let Err(error) = self.write(key, value) {
            log::warn!("cannot write to the cache in {}: {error}", self.folder.display());
        }
    }

    /// Makes the folder if it is missing, and says why it cannot be used.
    pub fn probe(&self) -> io::Result<()> {
        make_private(&self.folder)?;
        tempfile::tempfile_in(&self.folder).map(drop)
    }

    fn locate(&self, key: &Key) -> (PathBuf, PathBuf) {
        let name = key.to_hex();
        let shard = self.folder.join(&name[..1]);
        let file = shard.join(name.as_str());
        (shard, file)
    }

    fn read<T: DeserializeOwned>(&self, key: &Key) -> io::Result<T> {
        let mut file = File::open(self.locate(key).1)?;
        let metadata = file.metadata()?;
        check_private(&metadata)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let intact = bytes.split_last_chunk().filter(|(body, sum)| blake3::keyed_hash(key.as_bytes(), body) == **sum);
        let (body, _) = intact.ok_or(io::Error::other("the entry is damaged"))?;
        if metadata.modified()?.elapsed().is_ok_and(|age| age > USE_PRECISION) {
            // A read-only cache still serves.
            let _ = file.set_modified(SystemTime::now());
        }
        postcard::from_bytes(body).map_err(io::Error::other)
    }

    fn write(&self, key: &Key, value: &impl Serialize) -> io::Result<()> {
        let mut bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
        bytes.extend(blake3::keyed_hash(key.as_bytes(), &bytes).as_bytes());
        let size = (bytes.len() as u64).next_multiple_of(BLOCK);
        if size > self.shard_limit {
            return Err(io::Error::other("the entry is too large for the cache's size"));
        }
        let (shard, path) = self.locate(key);
        make_private(&self.folder)?;
        make_private(&shard)?;
        let mut file = tempfile::NamedTempFile::new_in(&shard)?;
        file.write_all(&bytes)?;
        file.persist(path)?;
        // The key is as good as a dice, and spares most builds the listing of a folder.
        let dice = u64::from_le_bytes(*key.as_bytes().last_chunk().expect("a key has 32 bytes"));
        if dice % self.shard_limit < size * TRIMS_PER_FILL { self.trim(&shard) } else { Ok(()) }
    }

    fn trim(&self, shard: &Path) -> io::Result<()> {
        // The user chooses the folder, so it may hold files that are not ours.
        let is_ours = |name: &str| name.starts_with(".tmp") || Key::from_hex(name).is_ok();
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok().filter(|entry| entry.file_name().to_str().is_some_and(is_ours))?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().next_multiple_of(BLOCK), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(shard)?.filter_map(describe).collect();
        entries.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in entries.iter().rev() {
            kept += size;
            if kept > self.shard_limit {
                // Another process may have been first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    match fs::metadata(folder)?.uid() == host::user() {
        true => Ok(()),
        false => Err(io::Error::other("it belongs to another user")),
    }
}

/// An entry is code that will run, so nobody else may have been able to write it.
fn check_private(metadata: &fs::Metadata) -> io::Result<()> {
    match metadata.uid() == host::user() && metadata.mode() & 0o022 == 0 {
        true => Ok(()),
        false => Err(io::Error::other("another user can write the entry")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    fn cache(size: u64) -> (tempfile::TempDir, Cache) {
        let root = tempfile::tempdir().unwrap();
        let settings = Settings { cache_dir: Some(root.path().join("cache")), cache_size: size, ..Settings::default() };
        (root, Cache::new(&settings).unwrap())
    }

    #[test]
    fn only_intact_private_entries_hit() {
        let (_root, cache) = cache(1 << 20);
        let (key, other) = (key(&1), key(&2));
        let file = cache.locate(&key).1;
        let damages: [&dyn Fn(); 4] = [
            &|| fs::write(&file, b"").unwrap(),
            &|| fs::write(&file, [b"\x06", &fs::read(&file).unwrap()[1..]].concat()).unwrap(),
            &|| fs::set_permissions(&file, fs::Permissions::from_mode(0o666)).unwrap(),
            &|| fs::rename(cache.locate(&other).1, &file).unwrap(),
        ];
        cache.put(&other, &"other");
        for damage in damages {
            cache.put(&key, &"value");
            assert_eq!(cache.get::<String>(&key).as_deref(), Some("value"));
            damage();
            assert_eq!(cache.get::<String>(&key), None);
        }
        assert_eq!(fs::metadata(cache.folder()).unwrap().mode() & 0o777, 0o700);
    }

    #[test]
    fn many_writers_keep_it_near_its_limit() {
        let (_root, cache) = cache(1 << 20);
        let fill = || {
            for number in 0..600u32 {
                cache.put(&key(&number), &number);
                assert!(cache.get::<u32>(&key(&number)).is_none_or(|found| found == number));
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(fill))));
        let shards = fs::read_dir(cache.folder()).unwrap();
        let files: usize = shards.map(|shard| fs::read_dir(shard.unwrap().path()).unwrap().count()).sum();
        assert!((128..=256).contains(&files), "{files}");
    }
}
