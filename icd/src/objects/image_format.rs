//! The formats of pixels. The built-in library decodes the same ones for kernels.

use crate::error::{Result, bail};
use half::f16;
use opencl_sys::*;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct ChannelType {
    code: cl_channel_type,
    encoding: Encoding,
    bytes: usize,
}

const fn channel(code: cl_channel_type, encoding: Encoding, bytes: usize) -> ChannelType {
    ChannelType { code, encoding, bytes }
}

const CHANNEL_TYPES: &[ChannelType] = &[
    channel(CL_UNORM_INT8, Encoding::Unorm, 1),
    channel(CL_UNORM_INT16, Encoding::Unorm, 2),
    channel(CL_SNORM_INT8, Encoding::Snorm, 1),
    channel(CL_SNORM_INT16, Encoding::Snorm, 2),
    channel(CL_SIGNED_INT8, Encoding::Signed, 1),
    channel(CL_SIGNED_INT16, Encoding::Signed, 2),
    channel(CL_SIGNED_INT32, Encoding::Signed, 4),
    channel(CL_UNSIGNED_INT8, Encoding::Unsigned, 1),
    channel(CL_UNSIGNED_INT16, Encoding::Unsigned, 2),
    channel(CL_UNSIGNED_INT32, Encoding::Unsigned, 4),
    channel(CL_HALF_FLOAT, Encoding::Float, 2),
    channel(CL_FLOAT, Encoding::Float, 4),
];

/// The channel types that the specification allows with an order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Any,
    Bytes,
    Reals,
    Depths,
    Srgb,
}

impl Takes {
    fn allows(self, channel: &ChannelType) -> bool {
        match self {
            Self::Any => true,
            Self::Bytes => channel.bytes == 1,
            Self::Reals => !matches!(channel.encoding, Encoding::Signed | Encoding::Unsigned),
            Self::Depths => matches!(channel.code, CL_UNORM_INT16 | CL_FLOAT),
            Self::Srgb => channel.code == CL_UNORM_INT8,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Order {
    code: cl_channel_order,
    /// The component of an RGBA colour that each channel in memory holds.
    components: &'static [usize],
    takes: Takes,
}

const fn order(code: cl_channel_order, components: &'static [usize], takes: Takes) -> Order {
    Order { code, components, takes }
}

const ALPHA: usize = 3;

const ORDERS: &[Order] = &[
    order(CL_RGBA, &[0, 1, 2, ALPHA], Takes::Any),
    order(CL_R, &[0], Takes::Any),
    order(CL_A, &[ALPHA], Takes::Any),
    order(CL_RG, &[0, 1], Takes::Any),
    order(CL_BGRA, &[2, 1, 0, ALPHA], Takes::Bytes),
    order(CL_ARGB, &[ALPHA, 0, 1, 2], Takes::Bytes),
    order(CL_INTENSITY, &[0], Takes::Reals),
    order(CL_LUMINANCE, &[0], Takes::Reals),
    order(CL_DEPTH, &[0], Takes::Depths),
    order(CL_sRGBA, &[0, 1, 2, ALPHA], Takes::Srgb),
    order(CL_sBGRA, &[2, 1, 0, ALPHA], Takes::Srgb),
];

/// An order, and the order of an image that it can be a view of.
const VIEWS: &[(cl_channel_order, cl_channel_order)] =
    &[(CL_sRGBA, CL_RGBA), (CL_RGBA, CL_sRGBA), (CL_sBGRA, CL_BGRA), (CL_BGRA, CL_sBGRA), (CL_DEPTH, CL_R)];

/// A supported format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    order: Order,
    channel: ChannelType,
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        let with_types = |&order: &Order| {
            let allowed = CHANNEL_TYPES.iter().filter(move |channel| order.takes.allows(channel));
            allowed.map(move |&channel| Self { order, channel })
        };
        ORDERS.iter().flat_map(with_types)
    }

    pub fn new(order: cl_channel_order, channel: cl_channel_type) -> Result<Self> {
        match Self::all().find(|format| format.codes() == [order, channel]) {
            Some(format) => Ok(format),
            None if is_specified(order, channel) => bail!(
                CL_IMAGE_FORMAT_NOT_SUPPORTED,
                "the device has no images of channel order {order:#x} and type {channel:#x}"
            ),
            None => bail!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "order {order:#x} and type {channel:#x} are no format"),
        }
    }

    /// The channel order and the channel type.
    pub fn codes(&self) -> [cl_uint; 2] {
        [self.order.code, self.channel.code]
    }

    pub fn pixel_bytes(&self) -> usize {
        self.order.components.len() * self.channel.bytes
    }

    pub fn is_depth(&self) -> bool {
        self.order.takes == Takes::Depths
    }

    pub fn is_writable_by_kernels(&self) -> bool {
        self.order.takes != Takes::Srgb
    }

    /// Whether an image of this format may share the pixels of one with the other.
    pub fn can_view(&self, other: &Self) -> bool {
        self == other || (self.channel == other.channel && VIEWS.contains(&(self.order.code, other.order.code)))
    }

    /// The pixel of a colour, whose components are the bits of floats or of integers as the channel type demands.
    pub fn encode(&self, colour: &[u32]) -> SmallVec<[u8; 16]> {
        let channel_bytes = |&component: &usize| {
            let is_srgb = self.order.takes == Takes::Srgb && component != ALPHA;
            let bits = if is_srgb { to_srgb(f32::from_bits(colour[component])).to_bits() } else { colour[component] };
            self.channel.encode(bits).to_le_bytes().into_iter().take(self.channel.bytes)
        };
        self.order.components.iter().flat_map(channel_bytes).collect()
    }
}

impl ChannelType {
    fn encode(&self, bits: u32) -> u32 {
        let (real, unsigned_max) = (f32::from_bits(bits), u32::MAX >> (32 - 8 * self.bytes));
        let signed_max = (unsigned_max >> 1) as i32;
        match self.encoding {
            Encoding::Unorm => (real.clamp(0.0, 1.0) * unsigned_max as f32).round_ties_even() as u32,
            Encoding::Snorm => (real.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32 as u32,
            Encoding::Signed => (bits as i32).clamp(!signed_max, signed_max) as u32,
            Encoding::Unsigned => bits.min(unsigned_max),
            Encoding::Float if self.bytes == 2 => f16::from_f32(real).to_bits().into(),
            Encoding::Float => bits,
        }
    }
}

fn to_srgb(linear: f32) -> f32 {
    let linear = f64::from(linear);
    (if linear <= 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }) as f32
}

/// Whether the specification has the format, supported or not.
fn is_specified(order: cl_channel_order, channel: cl_channel_type) -> bool {
    match channel {
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010 => [CL_RGB, CL_RGBx].contains(&order),
        CL_UNORM_INT_101010_2 => order == CL_RGBA,
        _ => {
            CHANNEL_TYPES.iter().any(|known| known.code == channel)
                && ((CL_R..=CL_DEPTH).contains(&order) || (CL_sRGB..=CL_ABGR).contains(&order))
        }
    }
}
