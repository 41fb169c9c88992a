#include "src/io/gzip.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>

#include "common/macros.h"

enum {
    FASTEST_LEVEL = 1,
    LEAST_ROOM = 4 << 10, /* bytes */
    USUAL_RATIO = 4,      /* of inflated to compressed size: a first guess, where the data does not say */
    TRUSTED_RATIO = 64,   /* a damaged trailer can claim 4 GiB, so beyond this the data must prove its size */
};

bool td_is_gzip(const void *bytes, size_t size)
{
    return size >= 2 && memcmp(bytes, "\x1F\x8B", 2) == 0;
}

bool td_gzip(const void *bytes, size_t size, td_buffer *out)
{
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(FASTEST_LEVEL);
    const bool has_room = deflater && td_buffer_reserve(out, libdeflate_gzip_compress_bound(deflater, size));
    if (has_room)
        out->size += libdeflate_gzip_compress(deflater, size ? bytes : "", size, out->bytes + out->size,
                                              out->capacity - out->size);
    else
        out->failed = true;
    libdeflate_free_compressor(deflater);
    return has_room;
}

/* A gzip member ends with its inflated size, and most gzip data is one member. */
static size_t likely_size(const td_inflation *packed)
{
    uint32_t size = 0;
    if (packed->is_zlib || packed->size < sizeof size)
        return USUAL_RATIO * packed->size;
    memcpy(&size, packed->bytes + packed->size - sizeof size, sizeof size);
    return TD_MAX(TD_MIN(le32toh(size), TRUSTED_RATIO * packed->size), packed->size);
}

/* libdeflate cannot resume, so a member that does not fit is inflated again with twice the room. */
static td_inflate_result inflate_members(struct libdeflate_decompressor *inflater, const td_inflation *packed,
                                         td_buffer *out)
{
    const size_t start = out->size;
    size_t room = TD_MIN(TD_MAX(likely_size(packed), LEAST_ROOM), packed->limit), at = 0;
    while (at == 0 || (!packed->is_zlib && td_is_gzip(packed->bytes + at, packed->size - at))) {
        const size_t spare = room - (out->size - start);
        if (packed->may_use && !packed->may_use(packed->context, room))
            return TD_INFLATE_REFUSED;
        if (!td_buffer_reserve(out, spare + 1)) /* so that a reader of text can add a NUL without a copy */
            return TD_INFLATE_NO_MEMORY;
        size_t taken = 0, given = 0;
        const enum libdeflate_result result = (packed->is_zlib ? libdeflate_zlib_decompress_ex
                                                               : libdeflate_gzip_decompress_ex)(
            inflater, packed->bytes + at, packed->size - at, out->bytes + out->size, spare, &taken, &given);
        if (result == LIBDEFLATE_SUCCESS) {
            at += taken;
            out->size += given;
        } else if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
            return TD_INFLATE_DAMAGED;
        } else if (room == packed->limit) {
            return TD_INFLATE_OVER_LIMIT;
        } else {
            room = TD_MIN(2 * room, packed->limit);
        }
    }
    return at == packed->size ? TD_INFLATE_DONE : TD_INFLATE_TRAILING_BYTES;
}

td_inflate_result td_inflate(const td_inflation *packed, td_buffer *out)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const td_inflate_result result = inflater ? inflate_members(inflater, packed, out) : TD_INFLATE_NO_MEMORY;
    libdeflate_free_decompressor(inflater);
    return result;
}

/* libdeflate promises nothing about its output after a failure. In practice it leaves what it has decoded,
 * and tests/unit/test_gzip.c checks that it still does. */
void td_gunzip_start(const uint8_t *bytes, size_t size, uint8_t *out, size_t out_size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t at = 0, filled = 0, taken = 0, given = 0;
    while (inflater &&
           libdeflate_gzip_decompress_ex(inflater, bytes + at, size - at, out + filled, out_size - filled,
                                         &taken, &given) == LIBDEFLATE_SUCCESS) {
        at += taken;
        filled += given;
    }
    libdeflate_free_decompressor(inflater);
}
