//! Making images and samplers, and asking about them.

use super::*;

#[test]
fn creation_refuses_what_the_specification_lists() {
    let (cl, mut bytes) = (Session::new(), [0u8; 4096]);
    let (host, buffer) = (bytes.as_mut_ptr().cast(), cl.buffer_with(CL_MEM_READ_ONLY, &[0u32; 16]));
    let volume = || describe(CL_MEM_OBJECT_IMAGE3D, [4; 3]);
    let pitched = |image_row_pitch, image_slice_pitch| cl_image_desc { image_row_pitch, image_slice_pitch, ..volume() };
    let over = |desc| cl_image_desc { buffer: buffer.memory.handle, ..desc };
    let cases = [
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, RGBA8, plane(4, 4), null_mut(), CL_INVALID_VALUE),
        (0, (CL_RGBA, 0), plane(4, 4), null_mut(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (0, (CL_R, CL_UNORM_SHORT_565), plane(4, 4), null_mut(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (0, (CL_RGB, CL_UNORM_SHORT_565), plane(4, 4), null_mut(), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (0, (CL_DEPTH, CL_FLOAT), volume(), null_mut(), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (CL_MEM_WRITE_ONLY, (CL_sRGBA, CL_UNORM_INT8), plane(4, 4), null_mut(), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (0, RGBA8, describe(CL_MEM_OBJECT_BUFFER, [4; 3]), null_mut(), CL_INVALID_IMAGE_DESCRIPTOR),
        (0, RGBA8, cl_image_desc { num_samples: 4, ..plane(4, 4) }, null_mut(), CL_INVALID_IMAGE_DESCRIPTOR),
        (0, RGBA8, plane(4, 0), null_mut(), CL_INVALID_IMAGE_SIZE),
        (0, RGBA8, plane(usize::MAX, 4), null_mut(), CL_INVALID_IMAGE_SIZE),
        (0, RGBA8, plane(4, 4), host, CL_INVALID_HOST_PTR),
        (CL_MEM_USE_HOST_PTR, RGBA8, plane(4, 4), null_mut(), CL_INVALID_HOST_PTR),
        (0, RGBA8, pitched(16, 0), null_mut(), CL_INVALID_IMAGE_DESCRIPTOR),
        (CL_MEM_USE_HOST_PTR, RGBA8, pitched(12, 0), host, CL_INVALID_IMAGE_DESCRIPTOR),
        (CL_MEM_USE_HOST_PTR, RGBA8, pitched(18, 0), host, CL_INVALID_IMAGE_DESCRIPTOR),
        (CL_MEM_USE_HOST_PTR, RGBA8, pitched(16, 48), host, CL_INVALID_IMAGE_DESCRIPTOR),
        (CL_MEM_USE_HOST_PTR, RGBA8, pitched(1 << 40, 0), host, CL_INVALID_IMAGE_SIZE),
        (CL_MEM_USE_HOST_PTR, RGBA8, pitched(16, 1 << 63), host, CL_MEM_OBJECT_ALLOCATION_FAILURE),
        (0, RGBA8, describe(CL_MEM_OBJECT_IMAGE1D_BUFFER, [4; 3]), null_mut(), CL_INVALID_IMAGE_DESCRIPTOR),
        (0, RGBA8, over(volume()), null_mut(), CL_INVALID_IMAGE_DESCRIPTOR),
        (0, RGBA8, over(plane(4, 5)), null_mut(), CL_INVALID_IMAGE_SIZE),
        (CL_MEM_READ_WRITE, RGBA8, over(plane(4, 4)), null_mut(), CL_INVALID_VALUE),
    ];
    for (index, (flags, format, desc, host, code)) in cases.into_iter().enumerate() {
        assert_eq!(cl.try_image(flags, format, &desc, host).unwrap_err(), code, "case {index}");
    }
}

#[test]
fn the_calls_of_opencl_1_1_make_images() {
    let (cl, mut bytes) = (Session::new(), [0u8; 96]);
    let (context, host) = (cl.context.handle, bytes.as_mut_ptr().cast());
    let format = &mut cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
    let flat = create!(clCreateImage2D(context, CL_MEM_USE_HOST_PTR, format, 3, 2, 16, host)).unwrap();
    assert_eq!(image_info(&Owned::new(flat, clReleaseMemObject), CL_IMAGE_ROW_PITCH), 16);
    let deep = create!(clCreateImage3D(context, CL_MEM_USE_HOST_PTR, format, 3, 2, 2, 16, 48, host)).unwrap();
    assert_eq!(image_info(&Owned::new(deep, clReleaseMemObject), CL_IMAGE_SLICE_PITCH), 48);
    assert_eq!(
        create!(clCreateImage2D(context, CL_MEM_USE_HOST_PTR, format, 3, 2, 8, host)),
        Err(CL_INVALID_IMAGE_SIZE)
    );
    assert_eq!(create!(clCreateImage3D(context, 0, format, 3, 2, 1, 0, 0, null_mut())), Err(CL_INVALID_IMAGE_SIZE));
}

#[test]
fn queries_give_0_for_what_a_type_lacks() {
    let cl = Session::new();
    let names = [
        CL_IMAGE_WIDTH,
        CL_IMAGE_HEIGHT,
        CL_IMAGE_DEPTH,
        CL_IMAGE_ARRAY_SIZE,
        CL_IMAGE_ROW_PITCH,
        CL_IMAGE_SLICE_PITCH,
    ];
    for (image_type, expected) in [
        (CL_MEM_OBJECT_IMAGE1D, [5, 0, 0, 0, 20, 0]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [5, 0, 0, 3, 20, 20]),
        (CL_MEM_OBJECT_IMAGE2D, [5, 3, 0, 0, 20, 0]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [5, 3, 0, 2, 20, 60]),
        (CL_MEM_OBJECT_IMAGE3D, [5, 3, 2, 0, 20, 60]),
    ] {
        let image = cl.try_image(0, RGBA8, &describe(image_type, [5, 3, 2]), null_mut()).unwrap();
        assert_eq!(names.map(|name| image_info(&image, name)), expected);
        assert_eq!(query!(clGetMemObjectInfo(image.handle, CL_MEM_TYPE)).unwrap().value::<u32>(), image_type);
    }
    let buffer = cl.buffer(&[0u8]);
    assert_eq!(query!(clGetImageInfo(buffer.memory.handle, CL_IMAGE_WIDTH)), Err(CL_INVALID_MEM_OBJECT));
}

#[test]
fn views_share_their_parents_pixels_and_keep_it_alive() {
    let cl = Session::new();
    let buffer = cl.buffer(&[1u32, 2, 3, 4, 5, 6]);
    let desc = cl_image_desc { buffer: buffer.memory.handle, image_row_pitch: 12, ..plane(2, 2) };
    let image = cl.try_image(0, RGBA8, &desc, null_mut()).unwrap();
    assert_eq!(image_info(&image, CL_IMAGE_BUFFER), buffer.memory.handle.addr());
    assert_eq!(cl.fill_image(&image, &[0f32; 4], [[0, 1, 0], [1; 3]]), CL_SUCCESS);
    assert_eq!(cl.read(&buffer), [1, 2, 3, 0, 5, 6]);

    let view = |format, desc| {
        cl.try_image(CL_MEM_READ_ONLY, format, &cl_image_desc { buffer: image.handle, ..desc }, null_mut())
    };
    assert_eq!(view((CL_BGRA, CL_UNORM_INT8), plane(2, 2)).unwrap_err(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    assert_eq!(view((CL_sRGBA, CL_UNORM_INT8), plane(2, 1)).unwrap_err(), CL_INVALID_IMAGE_DESCRIPTOR);
    let srgb = view((CL_sRGBA, CL_UNORM_INT8), plane(2, 2)).unwrap();
    drop((buffer, image));
    assert_eq!(cl.pixels::<u32>(&srgb, [2, 2, 1]), [1, 2, 0, 5]);
}

#[test]
fn samplers_report_their_modes_and_refuse_wrong_ones() {
    let cl = Session::new();
    let with = |list: &[u32]| {
        let list: Vec<u64> = list.iter().map(|&word| word.into()).collect();
        let handle = create!(clCreateSamplerWithProperties(cl.context.handle, list.as_ptr().cast()))?;
        Ok(Owned::new(handle, clReleaseSampler))
    };
    let sampler = with(&[CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0]).unwrap();
    let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    let modes = names.map(|name| query!(clGetSamplerInfo(sampler.handle, name)).unwrap().value::<u32>());
    assert_eq!(modes, [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR]);
    for refused in [
        with(&[CL_SAMPLER_CONTEXT, 1, 0]),
        with(&[CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0]),
        cl.sampler(CL_TRUE, CL_FILTER_LINEAR, CL_FILTER_LINEAR),
        cl.sampler(CL_TRUE, CL_ADDRESS_CLAMP, 0),
        cl.sampler(CL_FALSE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST),
    ] {
        assert_eq!(refused.unwrap_err(), CL_INVALID_VALUE);
    }
}
