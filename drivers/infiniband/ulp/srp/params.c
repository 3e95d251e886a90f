// SPDX-License-Identifier: GPL-2.0
/* Module parameters. All of the in-tree module's are taken, so that it loads. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>

#include "iu.h"
#include "params.h"

#define DEFAULT_DESCRIPTORS	12
#define DEFAULT_QUEUE_SIZE	62
#define DEFAULT_RETRY_COUNT	7
#define MAX_KEY_LIFETIME_MS	10000

unsigned int srp_default_channels;
module_param_named(ch_count, srp_default_channels, uint, 0444);
MODULE_PARM_DESC(ch_count, "Channels to each target, at most one per CPU (0: by the size of the machine)");

unsigned short srp_batch_depth = 4;
module_param_named(batch_depth, srp_batch_depth, ushort, 0644);
MODULE_PARM_DESC(batch_depth, "Commands that the target must have for a LUN before more may wait for its next response (0: never wait)");

static bool use_imm_data = true;
module_param(use_imm_data, bool, 0644);
MODULE_PARM_DESC(use_imm_data, "Send small writes inside the command, if the target agrees");

static unsigned int max_imm_data = SZ_8K;
module_param(max_imm_data, uint, 0644);
MODULE_PARM_DESC(max_imm_data, "The largest such write, in bytes");

static int set_lifetime(const char *text, const struct kernel_param *param)
{
	int err = param_set_uint_minmax(text, param, 0, MAX_KEY_LIFETIME_MS);

	if (err)
		pr_err("%s must be a number from 0 to %u\n", param->name, MAX_KEY_LIFETIME_MS);
	return err;
}

static unsigned int key_lifetime_ms;
module_param_call(key_lifetime_ms, set_lifetime, param_get_uint, &key_lifetime_ms, 0644);
MODULE_PARM_DESC(key_lifetime_ms, "With FMR, how long a target may keep a finished command's key, up to 10000 (0: it is dead before the command completes)");

static unsigned int dirty_watermark;
module_param(dirty_watermark, uint, 0644);
MODULE_PARM_DESC(dirty_watermark, "With key_lifetime_ms, the finished regions on a channel that start a flush early (0: 32)");

static unsigned int cmd_sg_entries;
module_param(cmd_sg_entries, uint, 0444);
MODULE_PARM_DESC(cmd_sg_entries, "Descriptors that a command can hold (1 to 255; default 12)");

static unsigned int srp_sg_tablesize;
module_param(srp_sg_tablesize, uint, 0444);
MODULE_PARM_DESC(srp_sg_tablesize, "The old name of cmd_sg_entries");

static unsigned int indirect_sg_entries;
module_param(indirect_sg_entries, uint, 0444);
MODULE_PARM_DESC(indirect_sg_entries, "Pieces that a command's buffer may have (0: as many as max_sect needs)");

static bool allow_ext_sg;
module_param(allow_ext_sg, bool, 0444);
MODULE_PARM_DESC(allow_ext_sg, "Let targets fetch the descriptors that a command cannot hold");

static int topspin_workarounds = 1;
module_param(topspin_workarounds, int, 0444);
MODULE_PARM_DESC(topspin_workarounds, "Log in to Topspin and Cisco gateways in the way that they need");

static bool register_always = true;
module_param(register_always, bool, 0444);
MODULE_PARM_DESC(register_always, "Ignored: every buffer is registered");

static bool never_register;
module_param(never_register, bool, 0444);
MODULE_PARM_DESC(never_register, "Ignored: every buffer is registered");

struct srp_timeouts srp_timeouts = {
	.reconnect_delay = 10,
	.fast_io_fail_tmo = 15,
	.dev_loss_tmo = 600,
};

/* The three must make sense together, so a change is tried on a copy. */
static int set_timeout(const char *text, const struct kernel_param *param)
{
	size_t offset = param->arg - (void *)&srp_timeouts;
	struct srp_timeouts trial = srp_timeouts;

	if (srp_parse_tmo((void *)&trial + offset, text)) {
		pr_err("%s must be a number of seconds, or off\n", param->name);
		return -EINVAL;
	}
	if (srp_tmo_valid(trial.reconnect_delay, trial.fast_io_fail_tmo,
			  trial.dev_loss_tmo)) {
		pr_err("%s refused: reconnect_delay cannot be 0, fast_io_fail_tmo must be below dev_loss_tmo, I/O cannot be made to wait for over ten minutes, and not all three can be off\n",
		       param->name);
		return -EINVAL;
	}
	srp_timeouts = trial;
	return 0;
}

static int get_timeout(char *buffer, const struct kernel_param *param)
{
	const int *seconds = param->arg;

	return *seconds < 0 ? sysfs_emit(buffer, "off\n") :
			      param_get_int(buffer, param);
}

static const struct kernel_param_ops timeout_ops = {
	.set = set_timeout,
	.get = get_timeout,
};

module_param_cb(reconnect_delay, &timeout_ops, &srp_timeouts.reconnect_delay, 0644);
MODULE_PARM_DESC(reconnect_delay, "Seconds between tries to reach a lost target, or off");
module_param_cb(fast_io_fail_tmo, &timeout_ops, &srp_timeouts.fast_io_fail_tmo, 0644);
MODULE_PARM_DESC(fast_io_fail_tmo, "Seconds for which I/O waits for a lost target, or off");
module_param_cb(dev_loss_tmo, &timeout_ops, &srp_timeouts.dev_loss_tmo, 0644);
MODULE_PARM_DESC(dev_loss_tmo, "Seconds after which a lost target is removed, or off");

static void hold_within(const char *name, unsigned int *value, unsigned int low,
			unsigned int high)
{
	unsigned int allowed = clamp(*value, low, high);

	if (allowed != *value)
		pr_warn("%s must be from %u to %u; using %u\n", name, low, high,
			allowed);
	*value = allowed;
}

void srp_params_init(void)
{
	cmd_sg_entries = cmd_sg_entries ?: srp_sg_tablesize ?: DEFAULT_DESCRIPTORS;
	hold_within("cmd_sg_entries", &cmd_sg_entries, 1, SRP_MAX_DESCRIPTORS);
	if (indirect_sg_entries)
		hold_within("indirect_sg_entries", &indirect_sg_entries,
			    cmd_sg_entries, SG_MAX_SEGMENTS);

	if (never_register || !register_always)
		pr_warn("ignoring never_register and register_always: no target gets a key to all of memory\n");
	never_register = false;
	register_always = true;
}

void srp_default_options(struct srp_options *options)
{
	*options = (struct srp_options) {
		.io_class = SRP_REV16A_IB_IO_CLASS,
		.max_sect = SCSI_DEFAULT_MAX_SECTORS,
		.queue_size = DEFAULT_QUEUE_SIZE,
		.tl_retry_count = DEFAULT_RETRY_COUNT,
		.cmd_sg_entries = cmd_sg_entries,
		.sg_tablesize = indirect_sg_entries,
		.allow_ext_sg = allow_ext_sg,
		.max_imm_data = READ_ONCE(use_imm_data) ? READ_ONCE(max_imm_data) : 0,
		.key_lifetime_ms = READ_ONCE(key_lifetime_ms),
		.dirty_watermark = READ_ONCE(dirty_watermark),
		.topspin_workarounds = topspin_workarounds,
	};
}
