// SPDX-License-Identifier: GPL-2.0
/* The board's ID and the order of versions. Each driver tests its own card's answers. */
#include <kunit/test.h>

#include "common.h"

static void board_id_is_decoded(struct kunit *test)
{
	u8 answer[LINOF_MLX_QUERY_SIZE] = {};
	char id[LINOF_MLX_BOARD_ID_SIZE];

	memcpy(answer + 0xf0, "0_TM108D0021\0\0\0009", 16);
	mlx_decode_board_id(answer, id);
	KUNIT_EXPECT_STREQ(test, id, "MT_0D80112009");

	memcpy(answer + 0x20, "\x05\xad", 2);
	memcpy(answer + 0xfe, "\x05\xad", 2);
	memcpy(answer + 0x40, "HCA.Cougar.A1", 13);
	mlx_decode_board_id(answer, id);
	KUNIT_EXPECT_STREQ(test, id, "HCA.Cougar.A1");
}

static void versions_are_ordered_by_their_parts(struct kunit *test)
{
	static const struct linof_mlx_version rising[] = {
		{ 3, 65535, 65535 }, { 4, 7, 600 }, { 4, 8, 199 }, { 4, 8, 200 }, { 4, 10, 0 },
	};
	const struct linof_mlx_model *model = linof_mlx_model_of(0x6278);

	/* This card's lowest is the fourth. */
	for (size_t i = 0; i < ARRAY_SIZE(rising); i++)
		KUNIT_EXPECT_EQ(test, linof_mlx_too_old(model, &rising[i]), i < 3);
}

static struct kunit_case firmware_cases[] = {
	KUNIT_CASE(board_id_is_decoded),
	KUNIT_CASE(versions_are_ordered_by_their_parts),
	{}
};

static struct kunit_suite firmware_suite = {
	.name = "linof_mlx_firmware",
	.test_cases = firmware_cases,
};

kunit_test_suite(firmware_suite);
