// SPDX-License-Identifier: GPL-2.0
/*
 * Does something with its Nth allocation in the kernel failing, or none if N is
 * 0. It stays for a whole sweep, because starting a program takes a debug
 * kernel longer than most attempts do. Each line of input is one of
 *
 *	N write FILE TEXT
 *	N verbs			makes and destroys each kind of user object
 *
 * and is answered by one line: the errno, how much of N was left, and what the
 * kernel logged meanwhile.
 */
#include <fcntl.h>
#include <sys/wait.h>
#include "verbs_rig.h"

#define MULTICAST_LID 0xc001

struct outcome {
	int error;
	long left;
};

/* In memory that the child shares. */
static struct outcome *outcome;
static int countdown = -1;

static void start_countdown(const char *nth)
{
	if (strcmp(nth, "0") == 0)
		return;
	countdown = open("/proc/self/fail-nth", O_RDWR);
	CHECK(countdown >= 0 && write(countdown, nth, strlen(nth)) > 0);
}

/* The kernel frees what the child leaves. */
static _Noreturn void finish(int error)
{
	char left[24] = "";

	if (countdown >= 0)
		CHECK(pread(countdown, left, sizeof(left) - 1, 0) > 0 && write(countdown, "0", 1) > 0);
	*outcome = (struct outcome){ error, strtol(left, NULL, 10) };
	_exit(0);
}

/* Not every failure in the libraries sets errno. */
static void step(bool worked)
{
	if (!worked)
		finish(errno ?: EIO);
}

static void write_file(const char *nth, const char *path, const char *text)
{
	int file = open(path, O_WRONLY);

	step(file >= 0);
	start_countdown(nth);
	step(write(file, text, strlen(text)) > 0);
}

static struct ibv_qp *qp_in_init(struct rig *rig, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = rig->cq, .recv_cq = rig->cq, .srq = srq, .qp_type = type,
		.cap = { 4, 4, 1, 1, 0 },
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_qp *qp = ibv_create_qp(rig->pd, &init);

	step(qp);
	step(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			    (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)));
	return qp;
}

static void use_queues(struct rig *rig)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = 7, .max_sge = 1, .srq_limit = 1 } };
	struct ibv_qp_attr attr = rc_attr(rig, IBV_QPS_RTR, 100);
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 2 } };
	struct ibv_srq *srq = ibv_create_srq(rig->pd, &shared);
	struct ibv_qp *connected, *datagram;
	struct ibv_qp_init_attr init;

	step(srq);
	step(!ibv_modify_srq(srq, &shared.attr, IBV_SRQ_LIMIT) && !ibv_query_srq(srq, &shared.attr));
	connected = qp_in_init(rig, IBV_QPT_RC, srq);
	step(!ibv_modify_qp(connected, &attr, RC_TO_RTR));
	attr.qp_state = IBV_QPS_RTS;
	step(!ibv_modify_qp(connected, &attr, RC_TO_RTS));
	step(!ibv_query_qp(connected, &attr, IBV_QP_STATE, &init));
	datagram = qp_in_init(rig, IBV_QPT_UD, NULL);
	step(!ibv_attach_mcast(datagram, &group, MULTICAST_LID));
	step(!ibv_detach_mcast(datagram, &group, MULTICAST_LID));
	step(!ibv_destroy_qp(datagram) && !ibv_destroy_qp(connected) && !ibv_destroy_srq(srq));
}

static void use_verbs(const char *nth)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct rig rig = { .lid = 1, .page = map_memory(PAGE, PROT_READ | PROT_WRITE) };

	step(devices && devices[0]);
	start_countdown(nth);
	step((rig.context = ibv_open_device(devices[0])));
	step((rig.pd = ibv_alloc_pd(rig.context)));
	step((rig.mr = ibv_reg_mr(rig.pd, rig.page, PAGE, ALL_RIGHTS)));
	step((rig.cq = ibv_create_cq(rig.context, 15, NULL, NULL, 0)));
	step(!ibv_resize_cq(rig.cq, 255));
	use_queues(&rig);
	step(!ibv_destroy_cq(rig.cq) && !ibv_dereg_mr(rig.mr) && !ibv_dealloc_pd(rig.pd));
}

static void attempt(const char *request)
{
	char nth[16], kind[16], path[256], text[64];
	int words = sscanf(request, "%15s %15s %255s %63s", nth, kind, path, text);
	pid_t child = fork();
	int status;

	if (!child) {
		errno = 0;
		if (words == 4 && strcmp(kind, "write") == 0)
			write_file(nth, path, text);
		else if (words == 2 && strcmp(kind, "verbs") == 0)
			use_verbs(nth);
		else
			errx(2, "no such request: %s", request);
		finish(0);
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	if (status)
		errx(1, "status %#x from %s", status, request);
}

static void print_log(int log)
{
	char record[2048];
	ssize_t length;

	while ((length = read(log, record, sizeof(record) - 1)) > 0) {
		record[length] = '\0';
		record[strcspn(record, "\n")] = '\0';
		printf(" %s", strchrnul(record, ';'));
	}
}

int main(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	char request[400];

	outcome = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(outcome != MAP_FAILED && log >= 0 && lseek(log, 0, SEEK_END) >= 0);
	while (fgets(request, sizeof(request), stdin)) {
		attempt(request);
		printf("%d %ld ", outcome->error, outcome->left);
		print_log(log);
		CHECK(puts("") != EOF && !fflush(stdout));
	}
	return 0;
}
