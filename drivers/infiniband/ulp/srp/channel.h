/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A channel: one login, one queue pair, one hardware queue of the SCSI host.
 * channel.c opens and closes it, io.c carries its traffic.
 */
#ifndef SRP_CHANNEL_H
#define SRP_CHANNEL_H

#include <linux/irq_poll.h>
#include <linux/timer.h>
#include <scsi/scsi_cmnd.h>

#include "link.h"
#include "plan.h"

/* No IU from a target is longer: sense data ends at 252 bytes. */
#define SRP_RECEIVE_LEN		1024
#define SRP_POLL_BATCH		16

struct srp_target;

/* Memory that stays mapped for DMA while the channel is open. */
struct srp_buffer {
	void *data;
	u64 dma;
	u32 len;
	bool mapped;
};

/* What a request waits for. It goes back to the SCSI layer when none is left. */
enum srp_wait {
	SRP_WAIT_RESPONSE	= BIT(0),
	SRP_WAIT_KEYS		= BIT(1),	/* for them to die */
	/* Unless the keys' death proves it: the device may read the IU again. */
	SRP_WAIT_SEND		= BIT(2),
};

/* A LUN has one for each channel, in its hostdata. The channel's lock guards it. */
struct srp_lun_load {
	u32 unanswered;
} ____cacheline_aligned_in_smp;

struct srp_request {
	struct scsi_cmnd *cmd;
	unsigned int waits;
	u32 post;		/* the channel's count of posts when it was queued */
	u64 tag;		/* on the wire; differs on each use */
	struct srp_lun_load *load;
	/* The SCSI error handler reuses a command, so its buffer is noted here. */
	struct scatterlist *sg;
	int nents;
	enum dma_data_direction direction;
	struct linof_fmr_mapping mapping;
	struct srp_buffer iu;
	struct ib_cqe cqe;
	struct ib_send_wr wr;
	struct ib_sge sges[SRP_MAX_SGES];
};

/* Room for a task management request, or a reply to the target. */
struct srp_control {
	bool busy;
	struct srp_buffer iu;
	struct ib_cqe cqe;
	struct ib_send_wr wr;
	struct ib_sge sge;
};

struct srp_receive {
	struct srp_buffer iu;
	struct ib_recv_wr wr;
	struct ib_sge sge;
};

struct srp_cq {
	struct ib_cq *cq;
	bool armed;		/* cleared by the interrupt, without the lock */
	bool was_armed;		/* when the present poll began */
};

/* What lasts from one login to the channel's close. */
struct srp_traffic {
	s32 credits;
	u32 max_immediate;
	u32 posts;
	u32 unanswered;		/* commands, the held ones too */
	u32 held;		/* commands in @chain */
	u32 answered;		/* commands whose keys' death is not yet posted */
	u32 signalled;		/* send completions to come */
	bool urgent;		/* @chain must not wait for a response */
	bool awaited;		/* nor must the send completions */
	bool timed;		/* the backstop was started since the last post */
	struct linof_wr_chain chain;
	u64 task_tag;		/* of the unanswered task management request */
	int task_result;
	/* Gets no new command, which would be taken for one that the reset ended. */
	struct scsi_device *resetting;
};

struct srp_channel {
	/* Guards all that follows it while @online. Taken in soft interrupts. */
	spinlock_t lock;
	bool online;
	struct srp_traffic traffic;
	struct linof_fmr_pool *pool;
	struct srp_cq send, recv;
	struct irq_poll poll;
	struct timer_list backstop;	/* ends any wait for a response */
	struct srp_request *requests;	/* by block layer tag, as a rule */
	struct srp_receive *receives;
	struct srp_control controls[SRP_CONTROL_SLOTS];
	u32 request_count;
	u32 receive_count;
	u32 task_count;
	u32 credit_stalls;
	u32 bad_ius;
	struct ib_wc wcs[SRP_POLL_BATCH];

	/* Whoever sets it reports the failure. Set too while closed. */
	atomic_t failed;
	struct srp_target *target;
	u32 index;
	/* The target's login_mutex guards changes. */
	struct srp_link link;
	struct srp_route route;
};

static inline bool srp_channel_failed(const struct srp_channel *ch)
{
	return atomic_read(&ch->failed);
}

/* channel.c */
struct srp_channel *srp_channel_create(struct srp_target *target, u32 index);
void srp_channel_destroy(struct srp_channel *ch);
int srp_channel_open(struct srp_channel *ch, struct srp_why *why);
/* Commands go back to the SCSI layer, their keys dead. Harmless if closed. */
void srp_channel_close(struct srp_channel *ch);
/* Has the target's channels closed, soon. Any context. */
void srp_channel_fail(struct srp_channel *ch, const char *what,
		      const char *detail);

/* command.c */
int srp_command_queue(struct srp_channel *ch, struct scsi_cmnd *cmd);
void srp_command_commit(struct srp_channel *ch);

/* io.c */
void srp_io_init(struct srp_channel *ch);
int srp_io_poll(struct irq_poll *poll, int budget);
/* Once the queue pair and the pool are gone. */
void srp_io_return_all(struct srp_channel *ch);
/* Under the lock. */
void srp_io_reap(struct srp_channel *ch);
struct srp_control *srp_io_get_control(struct srp_channel *ch);
void srp_io_send_control(struct srp_channel *ch, struct srp_control *control,
			 u32 len);
void srp_io_take_back(struct srp_channel *ch, struct srp_request *request,
		      u8 host_byte);

/* task.c; each returns whether the commands are the SCSI layer's again. */
#define SRP_TASK_TAG		BIT_ULL(63)
bool srp_task_abort(struct srp_channel *ch, struct scsi_cmnd *cmd);
bool srp_task_reset_lun(struct srp_target *target, struct scsi_device *lun);

#endif
