// The common functions. The specification leaves `min` and `max` of a NaN undefined, which saves two instructions.

BUILTIN real min(real x, real y) { return at_most(x, y); }
BUILTIN real max(real x, real y) { return at_least(x, y); }
BUILTIN real degrees(real radians) { return radians * (real)(180 / M_PI); }
BUILTIN real radians(real degrees) { return degrees * (real)(M_PI / 180); }
BUILTIN real mix(real x, real y, real a) { return multiply_add(y - x, a, x); }
BUILTIN real step(real edge, real x) { return x < edge ? 0 : 1; }
BUILTIN real sign(real x) { return choose(x != x, 0, copysign(choose(x == 0, 0, 1), x)); }

// Defined as fmin(fmax(x, low), high), so a NaN gives the lower bound.
BUILTIN real clamp(real x, real low, real high) { return fmin(fmax(x, low), high); }

BUILTIN real smoothstep(real low, real high, real x) {
    real t = (x - low) / (high - low);
    t = at_most(t > 0 ? t : 0, 1);
    return t * t * multiply_add(t, -2, 3);
}
