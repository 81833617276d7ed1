// Bit fields, bit reversal, and dot products of four bytes.

// A shift takes its distance modulo the width, so an empty field is a case of its own.
@ E=integer N=any
$T bitfield_insert($T base, $T insert, uint offset, uint count) {
    ${unsigned} ones = ~(${unsigned})0, field = count == 0 ? 0 : ones >> (${bits} - count) << offset;
    return bitselect(base, as_$T(($U)(as_$U(insert) << offset)), as_$T(($U)field));
}

$I bitfield_extract_signed($T base, uint offset, uint count) {
    $I top = as_$I(($U)(as_$U(base) << (${bits} - offset - count)));
    return count == 0 ? ($I)0 : ($I)(top >> (${bits} - count));
}

$U bitfield_extract_unsigned($T base, uint offset, uint count) {
    $U top = as_$U(base) << (${bits} - offset - count);
    return count == 0 ? ($U)0 : ($U)(top >> (${bits} - count));
}

$T bit_reverse($T base) {
    $U bits = __swap_fields(as_$U(base), 1, (${unsigned})0x5555555555555555ul);
    if (${bits} > 8) bits = __swap_fields(bits, 4, (${unsigned})0x0f0f0f0f0f0f0f0ful);
    if (${bits} > 16) bits = __swap_fields(bits, 8, (${unsigned})0x00ff00ff00ff00fful);
    if (${bits} > 32) bits = __swap_fields(bits, 16, (${unsigned})0x0000ffff0000fffful);
    bits = __swap_fields(bits, 2, (${unsigned})0x3333333333333333ul);
    return as_$T(__ir_rotl(bits, ${bits} / 2));
}

// Exchanges each field that `low` covers with the one above it.
@ E=unsigned N=any
$T __swap_fields($T bits, int width, $E low) { return (bits & low) << width | (bits >> width & low); }

// No sum of four products of bytes overflows.
@ X=char,uchar
int __dot(int4 a, int4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
int4 __unpack_u(uint word) { return as_int4((uint4)word >> (uint4)(0, 8, 16, 24) & 0xffu); }
int4 __unpack_s(uint word) { return as_int4((uint4)word << (uint4)(24, 16, 8, 0)) >> 24; }

uint dot(uchar4 a, uchar4 b) { return __dot(__ir_convert(int4, a), __ir_convert(int4, b)); }
int dot(uchar4 a, char4 b) { return __dot(__ir_convert(int4, a), __ir_convert(int4, b)); }
int dot(char4 a, $X4 b) { return __dot(__ir_convert(int4, a), __ir_convert(int4, b)); }

uint dot_acc_sat(uchar4 a, uchar4 b, uint sum) { return add_sat(dot(a, b), sum); }
int dot_acc_sat(uchar4 a, char4 b, int sum) { return add_sat(dot(a, b), sum); }
int dot_acc_sat(char4 a, $X4 b, int sum) { return add_sat(dot(a, b), sum); }

@ X=s,u K=ss,su,us
uint dot_4x8packed_uu_uint(uint a, uint b) { return __dot(__unpack_u(a), __unpack_u(b)); }
int dot_4x8packed_us_int(uint a, uint b) { return __dot(__unpack_u(a), __unpack_s(b)); }
int dot_4x8packed_s$X_int(uint a, uint b) { return __dot(__unpack_s(a), __unpack_$X(b)); }

uint dot_acc_sat_4x8packed_uu_uint(uint a, uint b, uint sum) { return add_sat(dot_4x8packed_uu_uint(a, b), sum); }
int dot_acc_sat_4x8packed_$K_int(uint a, uint b, int sum) { return add_sat(dot_4x8packed_$K_int(a, b), sum); }
