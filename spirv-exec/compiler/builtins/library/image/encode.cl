// From a colour to a pixel in memory.
#include "image.h"

HELPER uint normalized(float value, float low, float high) {
    // `bounded` turns a NaN into `low`, which is right only if that is 0.
    if (low < 0) value = value == value ? value : 0;
    return (int)__builtin_rintf(bounded(value * high, low, high));
}

uint4 __image_quantize(float4 colour, uint format) {
    if (type_of(format) == CLK_HALF_FLOAT) {
        return __builtin_convertvector(as_ushort4(__builtin_convertvector(colour, half4)), uint4);
    }
    if (!has_type(format, NORMALIZED_TYPES)) return as_uint4(colour);
    float high = channel_max(format), low = has_type(format, SNORM_TYPES) ? -high : 0;
    return (uint4)(normalized(colour.x, low, high), normalized(colour.y, low, high), normalized(colour.z, low, high),
                   normalized(colour.w, low, high));
}

HELPER uint4 channels_of(uint4 colour, uint format) {
    if (order_of(format) == CLK_A) return colour.wwww;
    if (order_of(format) == CLK_ARGB) return colour.wxyz;
    return has_order(format, BLUE_FIRST_ORDERS) ? colour.zyxw : colour;
}

HELPER uint4 bits_of(uint4 channels, uint format) {
    if (has_type(format, WORD_TYPES)) return channels;
    if (has_type(format, BYTE_TYPES)) {
        uint4 bytes = (channels & 0xff) << (uint4)(0, 8, 16, 24);
        return (uint4)(bytes.x | bytes.y | bytes.z | bytes.w, 0, 0, 0);
    }
    return (uint4)((channels.x & 0xffff) | channels.y << 16, (channels.z & 0xffff) | channels.w << 16, 0, 0);
}

// The colour's values already fit the channel type.
void __image_store(global uchar *slice, int index, uint4 colour, uint format) {
    uint4 bits = bits_of(channels_of(colour, format), format);
    switch (pixel_shift(format)) {
    case 0: slice[index] = bits.x; break;
    case 1: ((global Pixel2 *)slice)[index] = bits.x; break;
    case 2: ((global Pixel4 *)slice)[index] = bits.x; break;
    case 3: ((global Pixel8 *)slice)[index] = bits.xy; break;
    default: ((global Pixel16 *)slice)[index] = bits;
    }
}
