#include "core/linux/identity.h"

#include "core/base/job.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define ROOT             0
#define ALL_CAPABILITIES (BIT(CAP_LAST_CAP + 1) - 1)

typedef struct __user_cap_data_struct capability_halves[_LINUX_CAPABILITY_U32S_3];

struct credentials credentials_of_job(void)
{
    u32 user = (u32)job.user_id, group = (u32)job.group_id;
    struct credentials credentials = {.user = {user, user, user}, .group = {group, group, group}};

    credentials_pass_exec(&credentials);
    return credentials;
}

static bool is_among(u32 id, struct ids ids)
{
    return id == ids.real || id == ids.effective || id == ids.saved;
}

void credentials_pass_exec(struct credentials *credentials)
{
    credentials->user.saved = credentials->user.effective;
    credentials->group.saved = credentials->group.effective;
    credentials->capabilities.permitted = is_among(ROOT, credentials->user) ? ALL_CAPABILITIES : 0;
    credentials->capabilities.effective =
        credentials->user.effective == ROOT ? ALL_CAPABILITIES : 0;
    credentials->keeps_capabilities = false;
}

struct credentials *this_credentials(void)
{
    return &this_process()->inherited.credentials;
}

bool is_capable(unsigned capability)
{
    return this_credentials()->capabilities.effective & BIT(capability);
}

bool is_in_group(u32 group)
{
    const struct credentials *own = this_credentials();

    for (size_t i = 0; i < own->group_count; i++) {
        if (own->groups[i] == group)
            return true;
    }
    return own->group.effective == group;
}

unsigned access_granted_by(u32 mode, u32 user, u32 group)
{
    if (user == this_credentials()->user.effective)
        return (mode & S_IRWXU) >> 6;
    return is_in_group(group) ? (mode & S_IRWXG) >> 3 : mode & S_IRWXO;
}

bool may_act_on(const struct process *process, unsigned capability)
{
    struct ids own = this_credentials()->user, other = process->inherited.credentials.user;

    return process == this_process() || is_capable(capability) || own.effective == other.real ||
           own.effective == other.saved || own.real == other.real || own.real == other.saved;
}

/* Root's capabilities come and go with its id. */
static void follow_user(struct credentials *own, struct ids old)
{
    struct capabilities *has = &own->capabilities;

    if (is_among(ROOT, old) && !is_among(ROOT, own->user) && !own->keeps_capabilities)
        has->permitted = has->effective = 0;
    if ((old.effective == ROOT) != (own->user.effective == ROOT))
        has->effective = own->user.effective == ROOT ? has->permitted : 0;
}

/* From here on, `ids` is the caller's user or its group. */
static bool may_take_any(const struct ids *ids)
{
    return is_capable(ids == &this_credentials()->user ? CAP_SETUID : CAP_SETGID);
}

static u32 or_else(u32 id, u32 old)
{
    return id == UNCHANGED_ID ? old : id;
}

static s64 set_three(struct ids *ids, u32 real, u32 effective, u32 saved)
{
    struct ids old_user = this_credentials()->user;
    struct ids new = {or_else(real, ids->real), or_else(effective, ids->effective),
                      or_else(saved, ids->saved)};

    if (!may_take_any(ids) &&
        !(is_among(new.real, *ids) && is_among(new.effective, *ids) && is_among(new.saved, *ids)))
        return -EPERM;
    *ids = new;
    follow_user(this_credentials(), old_user);
    return 0;
}

static s64 set_two(struct ids *ids, u32 real, u32 effective)
{
    bool saves = real != UNCHANGED_ID || or_else(effective, ids->real) != ids->real;

    if (!may_take_any(ids) && or_else(real, ids->real) != ids->real && real != ids->effective)
        return -EPERM;
    return set_three(ids, real, effective,
                     saves ? or_else(effective, ids->effective) : UNCHANGED_ID);
}

static s64 set_one(struct ids *ids, u32 id)
{
    if (id == UNCHANGED_ID)
        return -EINVAL;
    if (may_take_any(ids))
        return set_three(ids, id, id, id);
    return id == ids->real || id == ids->saved ? set_three(ids, UNCHANGED_ID, id, UNCHANGED_ID)
                                               : -EPERM;
}

/* Files go by the effective id. These calls cannot fail, so only the summary tells of another. */
static s64 set_for_files(const struct ids *ids, u32 id)
{
    if (or_else(id, ids->effective) != ids->effective)
        syscall_unsupported(EINVAL);
    return ids->effective;
}

static s64 put_three(const struct ids *ids, u64 real, u64 effective, u64 saved)
{
    bool is_put = put_user(real, &ids->real) && put_user(effective, &ids->effective) &&
                  put_user(saved, &ids->saved);

    return is_put ? 0 : -EFAULT;
}

/* Each of these exists for the user and for the group. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `which` names a member */
#define ID_SYSCALLS(suffix, which)                                                                 \
    SYSCALL(get##suffix, void)                                                                     \
    {                                                                                              \
        return this_credentials()->which.real;                                                     \
    }                                                                                              \
    SYSCALL(gete##suffix, void)                                                                    \
    {                                                                                              \
        return this_credentials()->which.effective;                                                \
    }                                                                                              \
    SYSCALL(getres##suffix, u64 real, u64 effective, u64 saved)                                    \
    {                                                                                              \
        return put_three(&this_credentials()->which, real, effective, saved);                      \
    }                                                                                              \
    SYSCALL(set##suffix, u32 id)                                                                   \
    {                                                                                              \
        return set_one(&this_credentials()->which, id);                                            \
    }                                                                                              \
    SYSCALL(setre##suffix, u32 real, u32 effective)                                                \
    {                                                                                              \
        return set_two(&this_credentials()->which, real, effective);                               \
    }                                                                                              \
    SYSCALL(setres##suffix, u32 real, u32 effective, u32 saved)                                    \
    {                                                                                              \
        return set_three(&this_credentials()->which, real, effective, saved);                      \
    }                                                                                              \
    SYSCALL(setfs##suffix, u32 id)                                                                 \
    {                                                                                              \
        return set_for_files(&this_credentials()->which, id);                                      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

ID_SYSCALLS(uid, user)
ID_SYSCALLS(gid, group)

SYSCALL(getgroups, int room, u64 to)
{
    const struct credentials *own = this_credentials();

    if (room < 0 || (room && (u32)room < own->group_count))
        return -EINVAL;
    if (room && !copy_to_user(to, own->groups, own->group_count * sizeof(u32)))
        return -EFAULT;
    return own->group_count;
}

SYSCALL(setgroups, u32 count, u64 from)
{
    struct credentials *own = this_credentials();
    u32 groups[MAX_GROUPS];

    if (!is_capable(CAP_SETGID))
        return -EPERM;
    if (count > MAX_GROUPS)
        return -EINVAL;
    if (!copy_from_user(groups, from, count * sizeof(u32)))
        return -EFAULT;

    /* Linux gives them back in order. */
    for (u32 i = 0; i < count; i++) {
        u32 place = i;

        for (; place && own->groups[place - 1] > groups[i]; place--)
            own->groups[place] = own->groups[place - 1];
        own->groups[place] = groups[i];
    }
    own->group_count = count;
    return 0;
}

/* A caller learns our version by asking with another. */
static s64 read_header(u64 header, struct process **process)
{
    struct __user_cap_header_struct asked;

    if (!get_user(&asked, header))
        return -EFAULT;
    if (asked.version != _LINUX_CAPABILITY_VERSION_3)
        return put_user(header, &(u32){_LINUX_CAPABILITY_VERSION_3}) ? -EINVAL : -EFAULT;

    const struct task *task = task_by_id(asked.pid);
    *process = task ? task->process : NULL;
    return task ? 0 : -ESRCH;
}

SYSCALL(capget, u64 header, u64 to)
{
    struct process *process;
    s64 error = read_header(header, &process);

    if (error || !to)
        return !to && error == -EINVAL ? 0 : error;

    struct capabilities has = process->inherited.credentials.capabilities;
    capability_halves halves = {
        {(u32)has.effective, (u32)has.permitted, (u32)has.inheritable},
        {(u32)(has.effective >> 32), (u32)(has.permitted >> 32), (u32)(has.inheritable >> 32)},
    };
    return put_user(to, &halves) ? 0 : -EFAULT;
}

static u64 join(u32 low, u32 high)
{
    return ((u64)high << 32 | low) & ALL_CAPABILITIES;
}

SYSCALL(capset, u64 header, u64 from)
{
    struct capabilities *has = &this_credentials()->capabilities;
    struct process *process;
    capability_halves halves;
    s64 error = read_header(header, &process);

    if (error || !get_user(&halves, from))
        return error ?: -EFAULT;

    struct capabilities new = {join(halves[0].effective, halves[1].effective),
                               join(halves[0].permitted, halves[1].permitted),
                               join(halves[0].inheritable, halves[1].inheritable)};
    if (process != this_process() || new.permitted & ~has->permitted ||
        new.effective & ~new.permitted || new.inheritable & ~(has->inheritable | has->permitted))
        return -EPERM;
    *has = new;
    return 0;
}
