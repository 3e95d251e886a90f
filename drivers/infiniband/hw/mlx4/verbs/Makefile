# SPDX-License-Identifier: GPL-2.0

ib_mlx4-y += $(addprefix verbs/,context.o cq.o device.o mr.o poll.o qp.o receive.o send.o shape.o \
	srq.o user.o)
ib_mlx4-$(LINOF_KUNIT) += $(addprefix verbs/,context_kunit.o queues_kunit.o)
