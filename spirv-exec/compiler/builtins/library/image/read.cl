// read_imagef, read_imageh, read_imagei and read_imageui.
#include "image.h"

HELPER int layer_of(Image image, int layer) { return nearest_within(layer, image->array_size); }
HELPER int layer_of(Image image, float layer) { return (int)bounded(__builtin_rintf(layer), 0, image->array_size - 1); }
// An image that is no array has the constant 0 here.
#define LAYER(layer) (__builtin_constant_p(layer) ? 0 : layer_of(image, layer))

// What each function makes of a pixel's channels, or of levels for those that filter.
HELPER float4 colour_f(float4 levels, uint format) { return __image_colour(levels, format); }
HELPER half4 colour_h(float4 levels, uint format) { return __builtin_convertvector(colour_f(levels, format), half4); }
HELPER float colour_depth(float4 levels, uint format) { return colour_f(levels, format).x; }
#define FROM_CHANNELS(Result, name) \
    HELPER Result name(uint4 channels, uint format) { return name(__image_levels(channels, format), format); }
FROM_CHANNELS(float4, colour_f)
FROM_CHANNELS(half4, colour_h)
FROM_CHANNELS(float, colour_depth)
HELPER uint4 colour_ui(uint4 channels, uint format) { return __image_arrange(channels, format, 1); }
HELPER int4 colour_i(uint4 channels, uint format) { return as_int4(colour_ui(channels, format)); }

#define READER(kind, Result, name, parameters, value)             \
    BUILTIN Result name(HANDLE(kind) handle, UNWRAP parameters) { \
        Image image = (Image)handle;                              \
        uint format = __softwarp_image_format(image);             \
        return value;                                             \
    }
#define UNWRAP(...) __VA_ARGS__
#define STEP(step, N, T, sampler, layer) __image_##step##_##N(image, format, sampler, POINT_##N(T, at), LAYER(layer))

#define SAMPLERLESS(kind, N, Whole, layer, Result, name, colour) \
    READER(kind, Result, name, (Whole at), colour(STEP(fetch, N, int, CLK_ADDRESS_NONE, layer), format))

// `sample` is the way from real coordinates to a colour.
#define READERS(kind, N, Whole, Real, layer, Result, name, colour, sample)                                       \
    SAMPLERLESS(kind, N, Whole, layer, Result, name, colour)                                                     \
    READER(kind, Result, name, (Sampler sampler, Whole at), colour(STEP(fetch, N, int, sampler, layer), format)) \
    READER(kind, Result, name, (Sampler sampler, Real at), sample(N, layer, colour))
#define UNFILTERED(N, layer, colour) colour(STEP(nearest, N, float, sampler, layer), format)
#define FILTERED(N, layer, colour)                                              \
    colour(sampler & CLK_FILTER_LINEAR ? STEP(linear, N, float, sampler, layer) \
                                       : __image_levels(STEP(nearest, N, float, sampler, layer), format), format)

#define COLOUR_READERS(Result, suffix, sample)                                      \
    FOR_COLOUR_IMAGES(READERS, Result, read_image##suffix, colour_##suffix, sample) \
    SAMPLERLESS(image1d_buffer, 1, int, 0, Result, read_image##suffix, colour_##suffix)
COLOUR_READERS(float4, f, FILTERED)
COLOUR_READERS(half4, h, FILTERED)
COLOUR_READERS(int4, i, UNFILTERED)
COLOUR_READERS(uint4, ui, UNFILTERED)
FOR_DEPTH_IMAGES(READERS, float, read_imagef, colour_depth, FILTERED)
