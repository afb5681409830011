// An unsigned integer of N words, from the lowest.
#define EACH(N) _Pragma("unroll") for (int k = 0; k < N; k++)
#define BITWISE(N, name, op) static inline wide##N wide##N##_##name(wide##N a, wide##N b) { EACH(N) a.w[k] op b.w[k]; return a; }
#define WIDE(N) \
  typedef struct { ulong w[N]; } wide##N; \
  BITWISE(N, and, &=) BITWISE(N, or, |=) BITWISE(N, xor, ^=) \
  static inline uint wide##N##_eq(wide##N a, wide##N b) { ulong any = 0; EACH(N) any |= a.w[k] ^ b.w[k]; return any == 0; } \
  static inline uint wide##N##_ult(wide##N a, wide##N b) { uint is = 0; EACH(N) is = a.w[k] == b.w[k] ? is : a.w[k] < b.w[k]; return is; } \
  static inline uint wide##N##_ones(wide##N a) { uint n = 0; EACH(N) n += popcount(a.w[k]); return n; } \
  static inline uint wide##N##_zeros(wide##N a) { uint n = 0; EACH(N) n = a.w[k] ? clz(a.w[k]) : n + 64; return n; } \
  static inline wide##N wide##N##_add(wide##N a, wide##N b) { \
    ulong carry = 0; \
    EACH(N) { ulong sum = a.w[k] + b.w[k]; a.w[k] = sum + carry; carry = (sum < b.w[k]) | (a.w[k] < sum); } \
    return a; \
  } \
  static inline wide##N wide##N##_sub(wide##N a, wide##N b) { \
    ulong borrow = 0; \
    EACH(N) { ulong rest = a.w[k] - b.w[k], next = (a.w[k] < b.w[k]) | (rest < borrow); a.w[k] = rest - borrow; borrow = next; } \
    return a; \
  } \
  static inline wide##N wide##N##_mul(wide##N a, wide##N b) { \
    wide##N c = {{0}}; \
    EACH(N) { \
      ulong carry = 0; \
      _Pragma("unroll") for (int j = 0; j < N; j++) if (j + k < N) { \
        ulong low = a.w[k] * b.w[j] + carry; \
        carry = mul_hi(a.w[k], b.w[j]) + (low < carry); \
        c.w[j + k] += low; \
        carry += c.w[j + k] < low; \
      } \
    } \
    return c; \
  } \
  static inline wide##N wide##N##_shl(wide##N a, wide##N by) { \
    uint words = by.w[0] / 64, bits = by.w[0] % 64; \
    _Pragma("unroll") for (uint j = 1; j < N; j++) EACH(N) a.w[N - 1 - k] = j > words ? a.w[N - 1 - k] : k < N - 1 ? a.w[(2 * N - 2 - k) % N] : 0; \
    EACH(N) a.w[N - 1 - k] = a.w[N - 1 - k] << bits | (k < N - 1 ? a.w[(2 * N - 2 - k) % N] >> 1 >> (63 - bits) : 0); \
    return a; \
  } \
  static inline wide##N wide##N##_lshr(wide##N a, wide##N by) { \
    uint words = by.w[0] / 64, bits = by.w[0] % 64; \
    _Pragma("unroll") for (uint j = 1; j < N; j++) EACH(N) a.w[k] = j > words ? a.w[k] : k < N - 1 ? a.w[(k + 1) % N] : 0; \
    EACH(N) a.w[k] = a.w[k] >> bits | (k < N - 1 ? a.w[(k + 1) % N] << 1 << (63 - bits) : 0); \
    return a; \
  } \
  static inline wide##N wide##N##_divide(wide##N a, wide##N b, bool wants_rest) { \
    wide##N quotient = {{0}}, one = {{1}}, by = {{wide##N##_zeros(b) - wide##N##_zeros(a)}}; \
    if (!wide##N##_ult(a, b)) { \
      b = wide##N##_shl(b, by); \
      for (ulong left = by.w[0] + 1; left > 0; left--) { \
        quotient = wide##N##_shl(quotient, one); \
        if (!wide##N##_ult(a, b)) { a = wide##N##_sub(a, b); quotient.w[0] |= 1; } \
        b = wide##N##_lshr(b, one); \
      } \
    } \
    return wants_rest ? a : quotient; \
  }
