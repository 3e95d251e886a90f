# SPDX-License-Identifier: GPL-2.0

ib_mthca-y += $(addprefix verbs/,context.o cq.o device.o poll.o qp.o rate.o receive.o send.o \
	shape.o srq.o user.o)
ib_mthca-$(LINOF_KUNIT) += $(addprefix verbs/,context_kunit.o queues_kunit.o)
