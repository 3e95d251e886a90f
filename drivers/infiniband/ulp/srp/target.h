/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A target, which is a SCSI host, and the local port that it was added to.
 *
 * Locks nest in this order: the port's lock or reset_mutex, the rport's mutex,
 * login_mutex, and then a channel's lock or state_lock.
 */
#ifndef SRP_TARGET_H
#define SRP_TARGET_H

#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>

#include "channel.h"
#include "state.h"

/* It outlasts a reset of its adapter, which @dev and @device do not. */
struct srp_port {
	struct kref references;
	struct device *dev;
	struct ib_device *device;
	char device_name[IB_DEVICE_NAME_MAX];
	u32 num;
	struct mutex lock;	/* @targets and @closing */
	struct list_head targets;
	bool closing;
};

struct srp_target {
	/* Fixed once the SCSI host has been added. */
	struct Scsi_Host *host;
	struct srp_rport *rport;
	struct srp_port *port;
	struct net *net;
	struct srp_channel **channels;
	struct srp_channel **carriers;	/* by hardware queue; see @channels_in_use */
	u32 channel_count;
	struct srp_device_caps caps;
	struct srp_plan plan;
	struct srp_options options;
	unsigned int give_up_ms;
	char name[32];

	/* Held through a LUN or host reset, which needs the channels and the rport. */
	struct mutex reset_mutex;
	bool host_removed;

	/* Held to open or close channels, and for task management. */
	struct mutex login_mutex;
	struct ib_device *device;	/* NULL while the adapter is being reset */
	struct ib_pd *pd;	/* its own, so no other target can use its keys */
	/* The first so many. If a later login gets fewer, they carry the others' queues. */
	u32 channels_in_use;
	union ib_gid sgid;
	union ib_gid dgid;	/* after redirection */
	u32 routed_port;	/* rdma_cm may choose another than @port */
	unsigned long lost_at;

	spinlock_t state_lock;
	enum srp_state state;
	u32 losses;
	bool scanned;		/* add_target has succeeded */
	bool detached;		/* the adapter is going or gone */
	atomic_t hurried;	/* the next check is to start a reconnect */

	wait_queue_head_t wait;	/* for answers, failures and removal */
	struct completion set_up;
	struct work_struct check_work;
	struct work_struct remove_work;
	struct list_head node;
};

#define srp_log(level, target, fmt, ...)				\
	shost_printk(level, (target)->host, KBUILD_MODNAME ": " fmt,	\
		     ##__VA_ARGS__)

#define srp_log_ratelimited(level, target, fmt, ...)			\
	printk_ratelimited(level "scsi host%u: " KBUILD_MODNAME ": " fmt, \
			   (target)->host->host_no, ##__VA_ARGS__)

static inline bool srp_target_removing(const struct srp_target *target)
{
	return READ_ONCE(target->state) == SRP_STATE_REMOVING;
}

/* target.c */
int srp_target_module_init(void);
void srp_target_module_exit(void);
/* Returns once the LUNs have been scanned. Failures are logged. */
int srp_target_add(struct srp_port *port, const struct srp_options *options);
/* Starts the removal. It ends with the target leaving its port's list. */
void srp_target_remove(struct srp_target *target);
/* Has failed channels dealt with. Any context. */
void srp_target_check(struct srp_target *target);
int srp_target_take_grant(struct srp_channel *ch, const struct srp_grant *grant,
			  struct srp_why *why);
/* Whoever wins a transition does the work that follows from it. */
bool srp_target_advance(struct srp_target *target, enum srp_event event);
int srp_target_prepare_login(struct srp_target *target, struct srp_why *why);
/* Ends a login. @why says why @count is less than @wanted, if it is. */
void srp_target_use_channels(struct srp_target *target, u32 count, u32 wanted,
			     const struct srp_why *why);
void srp_target_log_failure(struct srp_target *target, const char *what,
			    const struct srp_why *why);

/* recovery.c */
void srp_recovery_check(struct work_struct *work);
/* Gives up all that the target has of the adapter. Under login_mutex. */
void srp_recovery_release(struct srp_target *target);
int srp_recovery_reconnect(struct srp_rport *rport);
/*
 * Returns all commands and logs in again. If that fails it waits, as I/O does,
 * until the target is back or the transport gives up, and says which.
 */
bool srp_recovery_reset(struct srp_target *target);
/* How long a step of a login may wait for its answer, in jiffies. */
long srp_recovery_patience(const struct srp_target *target);
/* Under the port's lock. */
void srp_recovery_port_down(struct srp_target *target, const char *cause);
void srp_recovery_port_up(struct srp_target *target);
/* Lets go of an adapter that is being reset; the target is lost until it is back. */
void srp_recovery_detach(struct srp_target *target);
void srp_recovery_attach(struct srp_target *target, struct ib_device *device);

/* host.c */
extern COMPAT_CONST struct scsi_host_template srp_host_template;
void srp_host_set_limits(struct srp_target *target);

/* sysfs.c */
extern const struct attribute_group *srp_host_groups[];

/* port.c */
int srp_port_module_init(void);
void srp_port_module_exit(void);
int srp_port_enlist(struct srp_target *target, struct srp_why *why);
void srp_port_delist(struct srp_target *target);

#endif
