//! Every supported format, as kernels read and write it.

use super::*;

const PIXELS: usize = 67;

fn is_integer((_, channel): Format) -> bool {
    (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&channel)
}

/// Source whose `COLOUR` and `ACCESS(read_image)` suit the format.
fn typed(format: Format, source: &str) -> String {
    let (colour, suffix) = match format.1 {
        CL_SIGNED_INT8..=CL_SIGNED_INT32 => ("int4", "i"),
        CL_UNSIGNED_INT8..=CL_UNSIGNED_INT32 => ("uint4", "ui"),
        _ => ("float4", "f"),
    };
    format!("#define COLOUR {colour}\n#define ACCESS(verb) verb##{suffix}\n{source}")
}

/// The channels in memory, by the letters of the components that they give.
fn channels(order: cl_channel_order) -> &'static [&'static str] {
    let table: &[(_, &[_])] = &[
        (CL_R, &["r"]),
        (CL_A, &["a"]),
        (CL_RG, &["r", "g"]),
        (CL_RGBA, &["r", "g", "b", "a"]),
        (CL_sRGBA, &["r", "g", "b", "a"]),
        (CL_BGRA, &["b", "g", "r", "a"]),
        (CL_sBGRA, &["b", "g", "r", "a"]),
        (CL_ARGB, &["a", "r", "g", "b"]),
        (CL_INTENSITY, &["rgba"]),
        (CL_LUMINANCE, &["rgb"]),
    ];
    table.iter().find(|row| row.0 == order).unwrap().1
}

fn channel_value(channel: cl_channel_type, bytes: &[u8]) -> f64 {
    let unsigned = bytes.iter().rev().fold(0u32, |value, &byte| value << 8 | u32::from(byte));
    let range = 256f64.powi(bytes.len() as i32);
    let signed = f64::from(unsigned) - if f64::from(unsigned) < range / 2.0 { 0.0 } else { range };
    match channel {
        CL_UNORM_INT8 | CL_UNORM_INT16 => f64::from(unsigned) / (range - 1.0),
        CL_SNORM_INT8 | CL_SNORM_INT16 => (signed / (range / 2.0 - 1.0)).max(-1.0),
        CL_SIGNED_INT8..=CL_SIGNED_INT32 => signed,
        CL_HALF_FLOAT => half::f16::from_bits(unsigned as u16).into(),
        CL_FLOAT => f32::from_bits(unsigned).into(),
        _ => unsigned.into(),
    }
}

fn decode((order, channel): Format, pixel: &[u8]) -> [f64; 4] {
    let mut colour = [0.0, 0.0, 0.0, 1.0];
    for (letters, bytes) in channels(order).iter().zip(pixel.chunks(pixel.len() / channels(order).len())) {
        let mut value = channel_value(channel, bytes);
        if [CL_sRGBA, CL_sBGRA].contains(&order) && *letters != "a" {
            value = if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
        }
        letters.chars().for_each(|letter| colour["rgba".find(letter).unwrap()] = value);
    }
    colour
}

#[test]
fn kernels_read_every_format() {
    const SOURCE: &str = "kernel void k(read_only image1d_t image, global double4 *out) {
        int x = get_global_id(0);
        out[x] = convert_double4(ACCESS(read_image)(image, x));
    }";
    let (cl, mut random) = (Session::new(), fastrand::Rng::with_seed(1));
    // The first two pixels hold the extremes, which must be exact.
    let extremes = |size| [vec![0; size], vec![0xff; size]].concat();
    let (out, desc) = (cl.buffer(&[[0f64; 4]; PIXELS]), describe(CL_MEM_OBJECT_IMAGE1D, [PIXELS, 1, 1]));
    for format in cl.formats(CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE1D) {
        let size =
            image_info(&cl.try_image(CL_MEM_READ_ONLY, format, &desc, null_mut()).unwrap(), CL_IMAGE_ELEMENT_SIZE);
        let bytes: Vec<u8> =
            extremes(size).into_iter().chain((2 * size..PIXELS * size).map(|_| random.u8(..))).collect();
        let image = cl.image(CL_MEM_READ_ONLY, format, &desc, &bytes);
        cl.launch(&cl.kernel(&typed(format, SOURCE), ""), &[PIXELS], None, &[&image, &out]);
        for (pixel, actual) in bytes.chunks(size).zip(cl.read(&out)) {
            let expected = decode(format, pixel);
            let is_close = |(want, got): (f64, f64)| {
                let tolerance = if want.fract() == 0.0 { 0.0 } else { 1.5 * f64::from(f32::EPSILON) * want.abs() };
                want == got || (want - got).abs() <= tolerance || (want.is_nan() && got.is_nan())
            };
            assert!(
                expected.into_iter().zip(actual).all(is_close),
                "{format:x?} {pixel:?}: {actual:?}, not {expected:?}"
            );
        }
    }
}

#[test]
fn kernels_write_every_format_as_a_fill_does() {
    const SOURCE: &str = "kernel void k(write_only image1d_t image, global COLOUR *colours) {
        int x = get_global_id(0);
        ACCESS(write_image)(image, x, colours[x]);
    }";
    let (cl, mut random) = (Session::new(), fastrand::Rng::with_seed(2));
    let desc = describe(CL_MEM_OBJECT_IMAGE1D, [PIXELS, 1, 1]);
    for format in cl.formats(CL_MEM_WRITE_ONLY, CL_MEM_OBJECT_IMAGE1D) {
        let mut component = |_| match random.u8(..12) {
            _ if is_integer(format) => (random.i32(..) >> random.u8(..32)) as u32,
            special @ ..3 => [f32::NAN, f32::INFINITY, -1e30][usize::from(special)].to_bits(),
            _ => (random.f32() * 2.5 - 1.25).to_bits(),
        };
        let colours: Vec<[u32; 4]> = (0..PIXELS).map(|_| std::array::from_fn(&mut component)).collect();
        let [written, filled] = [(); 2].map(|()| cl.try_image(0, format, &desc, null_mut()).unwrap());
        cl.launch(&cl.kernel(&typed(format, SOURCE), ""), &[PIXELS], None, &[&written, &cl.buffer(&colours)]);
        for (x, colour) in colours.iter().enumerate() {
            assert_eq!(cl.fill_image(&filled, colour, [[x, 0, 0], [1; 3]]), CL_SUCCESS);
        }
        assert_eq!(cl.pixels::<u8>(&written, [PIXELS, 1, 1]), cl.pixels::<u8>(&filled, [PIXELS, 1, 1]), "{format:x?}");
    }
}

#[test]
fn the_required_formats_are_listed() {
    let cl = Session::new();
    let readable = cl.formats(CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D);
    let writable = cl.formats(CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_OBJECT_IMAGE2D);
    let channel_types = || (CL_SNORM_INT8..=CL_UNORM_INT16).chain(CL_SIGNED_INT8..=CL_FLOAT);
    let plain =
        [CL_R, CL_RG, CL_RGBA].into_iter().flat_map(|order| channel_types().map(move |channel| (order, channel)));
    for format in plain.chain([(CL_BGRA, CL_UNORM_INT8), (CL_DEPTH, CL_UNORM_INT16), (CL_DEPTH, CL_FLOAT)]) {
        assert!(readable.contains(&format) && writable.contains(&format), "{format:x?}");
    }
    assert!(readable.contains(&(CL_sRGBA, CL_UNORM_INT8)) && !writable.contains(&(CL_sRGBA, CL_UNORM_INT8)));
}

#[test]
fn depth_half_and_read_write_images_work_together() {
    const SOURCE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(read_write image2d_depth_t depth, read_write image1d_buffer_t colours) {
        int x = get_global_id(0);
        half4 colour = read_imageh(colours, x);
        write_imagef(depth, (int2)(x, 0), read_imagef(depth, (int2)(x, 0)) + colour.y);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        write_imageh(colours, x, colour * (half)read_imagef(depth, (int2)(x, 0)));
    }";
    let cl = Session::new();
    let (depth, buffer) =
        (cl.image(0, (CL_DEPTH, CL_FLOAT), &plane(2, 1), &[10f32, 20.0]), cl.buffer(&[1f32, 2.0, 3.0, 4.0]));
    let desc = cl_image_desc { buffer: buffer.memory.handle, ..describe(CL_MEM_OBJECT_IMAGE1D_BUFFER, [2, 1, 1]) };
    let colours = cl.try_image(0, (CL_RG, CL_FLOAT), &desc, null_mut()).unwrap();
    cl.launch(&cl.kernel(SOURCE, "-cl-std=CL3.0"), &[2], None, &[&depth, &colours]);
    assert_eq!(cl.pixels::<f32>(&depth, [2, 1, 1]), [12.0, 24.0]);
    assert_eq!(cl.read(&buffer), [12.0, 24.0, 72.0, 96.0]);
}

#[test]
fn writes_outside_an_image_do_nothing() {
    const SOURCE: &str = "kernel void k(write_only image3d_t volume, write_only image2d_array_t layers) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 1) - 1;
        write_imageui(volume, at, (uint4)(get_image_dim(volume).z * 10 + get_image_width(volume)));
        write_imageui(layers, at, (uint4)(get_image_array_size(layers) + (get_image_channel_order(layers) == CLK_R)));
    }";
    let (cl, mut memory) = (Session::new(), [[0u8; 80]; 2]);
    let image = |image_type, bytes: &mut [u8; 80]| {
        let desc = cl_image_desc { image_row_pitch: 5, image_slice_pitch: 20, ..describe(image_type, [3, 2, 2]) };
        cl.try_image(CL_MEM_USE_HOST_PTR, BYTES, &desc, bytes[20..].as_mut_ptr().cast()).unwrap()
    };
    let images = [image(CL_MEM_OBJECT_IMAGE3D, &mut memory[0]), image(CL_MEM_OBJECT_IMAGE2D_ARRAY, &mut memory[1])];
    cl.launch(&cl.kernel(SOURCE, "-cl-std=CL3.0"), &[5, 4, 4], None, &[&images[0], &images[1]]);
    let is_pixel = |at: usize| (20..60).contains(&at) && at % 20 < 10 && at % 5 < 3;
    assert_eq!(memory, [23, 3].map(|value| std::array::from_fn(|at| if is_pixel(at) { value } else { 0 })));
}

#[test]
fn pixels_of_every_size_are_filtered() {
    const SOURCE: &str = "kernel void k(read_only image1d_t image, sampler_t sampler, global double4 *out) {
        out[get_global_id(0)] = convert_double4(read_imagef(image, sampler, get_global_id(0) + 0.25f));
    }";
    let (cl, mut random) = (Session::new(), fastrand::Rng::with_seed(5));
    let (kernel, sampler) =
        (cl.kernel(SOURCE, ""), cl.sampler(CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR).unwrap());
    // Bytes up to 0x3f make floats below 1.
    let bytes: Vec<u8> = (0..PIXELS * 16).map(|_| random.u8(..0x40)).collect();
    let formats = [
        (CL_R, CL_UNORM_INT8),
        (CL_RG, CL_SNORM_INT8),
        (CL_sRGBA, CL_UNORM_INT8),
        (CL_RGBA, CL_HALF_FLOAT),
        (CL_RGBA, CL_FLOAT),
    ];
    for ((shift, format), width) in formats.into_iter().enumerate().flat_map(|case| [(case, 1), (case, PIXELS)]) {
        let image = cl.image(CL_MEM_READ_ONLY, format, &describe(CL_MEM_OBJECT_IMAGE1D, [width, 1, 1]), &bytes);
        let out = cl.buffer(&[[0f64; 4]; PIXELS + 2]);
        cl.launch(&kernel, &[out.len], None, &[&image, &sampler, &out]);
        let colour = |x: usize| decode(format, bytes.chunks(1 << shift).nth(x.min(width - 1)).unwrap());
        for (x, actual) in cl.read(&out).into_iter().enumerate() {
            let (left, right) = (colour(x.saturating_sub(1)), colour(x));
            let is_close = |c: usize| (0.25 * left[c] + 0.75 * right[c] - actual[c]).abs() < 1e-6;
            assert!((0..4).all(is_close), "{format:x?} at {x}: {actual:?} from {left:?} and {right:?}");
        }
    }
}
