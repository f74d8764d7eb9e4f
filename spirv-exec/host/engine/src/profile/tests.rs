use super::*;

const CLINFO: &str = r#"{ "devices": [
  { "online": [{ "CL_DEVICE_NAME": "Some CPU", "CL_DEVICE_TYPE": { "type": ["CL_DEVICE_TYPE_CPU"] } }] },
  { "online": [{ "CL_DEVICE_NAME": "Some GPU", "CL_DEVICE_TYPE": { "type": ["CL_DEVICE_TYPE_GPU"] },
    "CL_DEVICE_OPENCL_C_VERSION": "OpenCL C 1.2 ",
    "CL_DEVICE_OPENCL_C_ALL_VERSIONS": { "OpenCL C": { "version": "1.2.0" }, "OpenCL C": { "version": "3.0.0" } },
    "CL_DEVICE_MAX_WORK_GROUP_SIZE": 2048, "CL_DEVICE_MAX_WORK_ITEM_SIZES": [2048, 512, 64],
    "CL_DEVICE_WAVEFRONT_WIDTH_AMD": 64, "CL_DEVICE_LOCAL_MEM_SIZE": 49152, "CL_DEVICE_IMAGE_SUPPORT": true,
    "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE": 65536, "CL_DEVICE_GLOBAL_MEM_SIZE": 4000000001,
    "CL_DEVICE_MAX_MEM_ALLOC_SIZE": 1073741824, "CL_DEVICE_EXTENSIONS": "cl_khr_icd cl_khr_fp64",
    "CL_DEVICE_SINGLE_FP_CONFIG": { "config": ["CL_FP_INF_NAN"] } }] }] }"#;

fn parse(text: &str) -> Result<DeviceProfile, String> {
    DeviceProfile::parse("test", text, None)
}

#[test]
fn shipped_profiles_load_and_read_back() {
    assert_eq!(DeviceProfile::load("default".as_ref()).unwrap(), DeviceProfile::default());
    for (name, _) in SHIPPED {
        let profile = DeviceProfile::load(name.as_ref()).unwrap();
        assert_eq!(profile.name, name);
        assert_eq!(parse(&profile.to_string()).unwrap(), profile);
    }
}

#[test]
fn features_follow_the_profile() {
    let (mobile, minimum) = (parse(SHIPPED[2].1).unwrap(), parse(SHIPPED[3].1).unwrap());
    assert!(mobile.has("cl_khr_fp16") && !mobile.has("cl_khr_fp64") && !mobile.has("__opencl_c_fp64"));
    assert!(minimum.has("cl_khr_spir") && !minimum.has("__opencl_c_images") && !minimum.has("__opencl_c_subgroups"));
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (text, message) in [
        ("fp64 = false\n\nlocal_memroy = 1024", "line 3: unknown key `local_memroy`; the nearest is `local_memory`"),
        ("", "it has no keys"),
        ("FP64 = false", "line 1: unknown key `FP64`; the nearest is `fp64`"),
        ("\nsub_group_size = 24", "line 2: `sub_group_size` is 24: expected a power of two up to 64"),
        ("local_memory = \"48 KB\"", "line 1: `local_memory` is \"48 KB\": expected a number of bytes, or a size in"),
        ("images = true\nlocal_memory = 48 KiB", "line 2: "),
        ("[device]\nfp64 = true", "line 1: unknown section `device`"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn dependent_limits_are_lowered() {
    let profile = parse("max_work_group_size = 128\nglobal_memory = \"64 MiB\"").unwrap();
    assert_eq!(profile.max_work_item_sizes, [128; 3]);
    assert_eq!((profile.max_allocation, profile.constant_memory), (32 << 20, 32 << 20));
}

#[test]
fn files_are_read_as_editors_save_them() {
    let text = "\u{feff}name = \"Téléphone\"\r\nlocal_memory = \"16 KiB\"\r\nopencl_c = 1.2\r\n";
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my phone.toml");
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(&file, bytes).unwrap();
        let profile = DeviceProfile::load(&file).unwrap();
        assert_eq!((profile.name.as_str(), profile.local_memory, profile.opencl_c), ("Téléphone", 16384, 120));
    }
}

#[test]
fn clinfo_gives_the_gpu() {
    let expected = "name = \"Some GPU\"\nmax_work_group_size = 1024\nmax_work_item_sizes = [1024, 512, 64]\n\
        local_memory = \"48 KiB\"\nconstant_memory = \"64 KiB\"\nglobal_memory = \"4000000001 B\"\n\
        max_allocation = \"1 GiB\"\nsub_group_size = 64\nopencl_c = \"3.0\"\n\
        fp64 = true\nfp16 = false\nimages = true\ndenormals = false\n";
    assert_eq!(parse(CLINFO).unwrap().to_string(), expected);
    assert_eq!(parse(expected), parse(CLINFO));
    let choose = |name| DeviceProfile::parse("test", CLINFO, Some(name)).unwrap_err();
    assert!(choose("some").starts_with("it lists `Some CPU`, `Some GPU`"));
    assert_eq!(choose("cpu"), "Some CPU has no number for CL_DEVICE_MAX_WORK_GROUP_SIZE");
}

#[test]
fn fuzzed_profiles_are_refused_or_sound() {
    softwarp_fuzz::texts(&[SHIPPED[0].1, SHIPPED[2].1, CLINFO], |text| {
        let Ok(profile) = parse(text) else { return false };
        assert!((1..=MAX_WORK_GROUP_SIZE).contains(&profile.max_work_group_size));
        assert!(profile.sub_group_size.is_power_of_two() && profile.max_allocation <= profile.global_memory);
        true
    });
}
