# SPDX-License-Identifier: GPL-2.0

ib_mlx_common-y += $(addprefix verbs/,address.o ah.o completion.o cq.o datagram.o device.o flush.o \
	mr.o pd.o qp.o qp_context.o qp_rules.o qp_state.o region.o sink.o special.o srq.o user.o)
ib_mlx_common-$(LINOF_KUNIT) += $(addprefix verbs/,address_kunit.o qp_kunit.o ring_kunit.o \
	sink_kunit.o)
