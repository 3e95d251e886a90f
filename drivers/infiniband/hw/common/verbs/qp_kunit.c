// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/delay.h>
#include "verbs.h"

/* Long enough for a destroy_qp() that does not wait to finish. */
#define HANDLER_MS	200

struct management_port {
	struct linof_mlx card;
	struct linof_mlx_cq cq;
	struct linof_mlx_qp qp;
	struct completion handler_began;
	bool handler_ended;
	bool freed_after_handler;
};

static void slow_handler(struct work_struct *work)
{
	struct management_port *port = container_of(work, struct management_port, cq.ibcq.work);

	complete(&port->handler_began);
	msleep(HANDLER_MS);
	WRITE_ONCE(port->handler_ended, true);
}

static void note_freeing(struct linof_mlx_qp *qp)
{
	struct management_port *port = container_of(qp, struct management_port, qp);

	port->freed_after_handler = READ_ONCE(port->handler_ended);
}

static const struct linof_mlx_qp_ops qp_ops = { .put_memory = note_freeing };
static const struct linof_mlx_verbs_ops verbs_ops = { .qp = &qp_ops };

static void destroy_under_handler(struct kunit *test, enum ib_qp_type type)
{
	struct management_port *port = kunit_kzalloc(test, sizeof(*port), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, port);
	init_completion(&port->handler_began);
	port->card.verbs = &verbs_ops;
	linof_mlx_sinks_init(&port->card.sinks, 256, 256, 256);
	port->cq.ibcq.poll_ctx = IB_POLL_UNBOUND_WORKQUEUE;
	INIT_WORK(&port->cq.ibcq.work, slow_handler);
	port->qp.card = &port->card;
	port->qp.ibqp.qp_type = type;
	port->qp.ibqp.recv_cq = &port->cq.ibcq;
	port->qp.sink.kind = LINOF_MLX_SINK_QP;
	mutex_init(&port->qp.mutex);
	KUNIT_ASSERT_EQ(test, linof_mlx_sink_add(&port->card.sinks, &port->qp.sink), 0);

	queue_work(system_dfl_wq, &port->cq.ibcq.work);
	wait_for_completion(&port->handler_began);
	KUNIT_EXPECT_EQ(test, mlx_qp_ops.destroy_qp(&port->qp.ibqp, NULL), 0);
	KUNIT_EXPECT_TRUE(test, port->freed_after_handler);
	flush_work(&port->cq.ibcq.work);
}

static void qp0_and_qp1_outlast_a_running_handler(struct kunit *test)
{
	destroy_under_handler(test, IB_QPT_SMI);
	destroy_under_handler(test, IB_QPT_GSI);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(qp0_and_qp1_outlast_a_running_handler),
	{}
};

static struct kunit_suite suite = { .name = "linof-mlx-qp", .test_cases = cases };
kunit_test_suite(suite);
