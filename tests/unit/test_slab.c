/* The slab from which requests borrow pinned memory. */
#include <string.h>

#include "common/macros.h"
#include "common/slab.h"
#include "tests/unit/testing.h"

static const size_t grain = TD_SLAB_GRAIN;

static bool lies_in(const td_slab *slab, const char *piece)
{
    return (uintptr_t)piece - (uintptr_t)slab->base < slab->bytes;
}

static void the_first_gap_that_fits_is_used_again(void **state)
{
    (void)state;
    td_slab *slab = td_slab_create(8 * grain);
    char *pieces[] = {td_slab_take(slab, grain), td_slab_take(slab, grain + 1),
                      td_slab_take(slab, 2 * grain)};
    assert_ptr_equal(pieces[0], slab->base);
    assert_ptr_equal(pieces[1], slab->base + grain);
    assert_ptr_equal(pieces[2], slab->base + 3 * grain);
    td_slab_give(slab, pieces[1]);
    assert_ptr_equal(td_slab_take(slab, 3 * grain), slab->base + 5 * grain);
    td_slab_give(slab, pieces[0]);
    assert_ptr_equal(td_slab_take(slab, 3 * grain), slab->base);
    assert_int_equal(td_slab_used(slab), 8 * grain);
    td_slab_destroy(slab);
}

static void what_is_small_or_does_not_fit_comes_from_malloc(void **state)
{
    (void)state;
    td_slab *slab = td_slab_create(4 * grain);
    void *held = td_slab_take(slab, 3 * grain);
    const size_t sizes[] = {1, grain - 1, grain + 1, 5 * grain};
    for (size_t i = 0; i < TD_COUNT(sizes); i++) {
        char *piece = td_slab_take(slab, sizes[i]);
        assert_non_null(piece);
        assert_false(lies_in(slab, piece));
        td_slab_give(slab, piece);
        assert_int_equal(td_slab_used(slab), 3 * grain);
    }
    td_slab_give(slab, NULL);
    td_slab_give(slab, held);
    assert_int_equal(td_slab_used(slab), 0);
    td_slab_destroy(slab);
}

static void a_piece_keeps_its_bytes_as_it_grows_into_the_slab_and_out(void **state)
{
    (void)state;
    static const char text[] = "kept";
    td_slab *slab = td_slab_create(4 * grain);
    char *piece = memcpy(td_slab_grow(slab, NULL, 0, sizeof text), text, sizeof text);
    for (size_t grains = 1; grains <= 4; grains *= 2) {
        piece = td_slab_grow(slab, piece, sizeof text, grains * grain);
        assert_string_equal(piece, text);
        assert_int_equal(td_slab_used(slab), grains < 4 ? grains * grain : 0);
    }
    td_slab_give(slab, piece);
    td_slab_destroy(slab);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_gap_that_fits_is_used_again),
        cmocka_unit_test(what_is_small_or_does_not_fit_comes_from_malloc),
        cmocka_unit_test(a_piece_keeps_its_bytes_as_it_grows_into_the_slab_and_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
