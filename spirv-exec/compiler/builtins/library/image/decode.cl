// From a pixel in memory to its colour.
#include "image.h"
#include "srgb.h"

uint4 __image_load(global const uchar *slice, int index, uint shift) {
    switch (shift) {
    case 0: return (uint4)(slice[index], 0, 0, 0);
    case 1: return (uint4)(((global const Pixel2 *)slice)[index], 0, 0, 0);
    case 2: return (uint4)(((global const Pixel4 *)slice)[index], 0, 0, 0);
    case 3: return (uint4)(((global const Pixel8 *)slice)[index], 0, 0);
    default: return ((global const Pixel16 *)slice)[index];
    }
}

uint4 __image_load_pair(global const uchar *slice, int index, uint shift) {
    if (shift == 3) return *(global const Pixel16 *)((global const Pixel8 *)slice + index);
    if (shift == 2) {
        uint2 pair = *(global const Pixel8 *)((global const Pixel4 *)slice + index);
        return (uint4)(pair.x, 0, pair.y, 0);
    }
    uint pair = shift == 1 ? *(global const Pixel4 *)((global const Pixel2 *)slice + index)
                           : *(global const Pixel2 *)(slice + index);
    return (uint4)(pair, 0, pair >> (8 << shift), 0);
}

uint4 __image_channels(uint4 bits, uint format) {
    if (has_type(format, WORD_TYPES)) return bits;
    bool bytes = has_type(format, BYTE_TYPES);
    uint4 words = bytes ? bits.xxxx : bits.xxyy;
    uint4 starts = bytes ? (uint4)(0, 8, 16, 24) : (uint4)(0, 16, 0, 16);
    uint unused = bytes ? 24 : 16;
    if (has_type(format, SIGNED_TYPES)) return as_uint4(as_int4(words << (unused - starts)) >> unused);
    return words >> starts & ~0u >> unused;
}

// Values that can be blended. Normalized channels stay whole numbers, to be scaled once after filtering.
float4 __image_levels(uint4 channels, uint format) {
    if (type_of(format) == CLK_FLOAT) return as_float4(channels);
    if (type_of(format) == CLK_HALF_FLOAT) {
        return __builtin_convertvector(as_half4(__builtin_convertvector(channels, ushort4)), float4);
    }
    int4 whole = as_int4(channels);
    if (has_type(format, SNORM_TYPES)) whole = __builtin_elementwise_max(whole, (int4)(-(int)channel_max(format)));
    float4 levels = __builtin_convertvector(whole, float4);
    if (!has_order(format, SRGB_ORDERS)) return levels;
    return (float4)(LINEAR_OF_SRGB[whole.x], LINEAR_OF_SRGB[whole.y], LINEAR_OF_SRGB[whole.z], levels.w * (1.0f / 255));
}

float4 __image_colour(float4 levels, uint format) {
    // With these reciprocals, each type's largest value gives exactly 1.
    if (has_type(format, NORMALIZED_TYPES) && !has_order(format, SRGB_ORDERS)) levels *= 1.0f / channel_max(format);
    return as_float4(__image_arrange(as_uint4(levels), format, as_uint(1.0f)));
}

// Channels of zeros give the order's border colour.
uint4 __image_arrange(uint4 channels, uint format, uint one) {
    switch (order_of(format)) {
    case CLK_R:
    case CLK_DEPTH: return (uint4)(channels.x, 0, 0, one);
    case CLK_A: return (uint4)(0, 0, 0, channels.x);
    case CLK_RG: return (uint4)(channels.xy, 0, one);
    case CLK_BGRA:
    case CLK_sBGRA: return channels.zyxw;
    case CLK_ARGB: return channels.yzwx;
    case CLK_INTENSITY: return channels.xxxx;
    case CLK_LUMINANCE: return (uint4)(channels.xxx, one);
    default: return channels;
    }
}
