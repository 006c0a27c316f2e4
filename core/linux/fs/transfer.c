#include "core/linux/fs/transfer.h"

#include <linux/uio.h>

#include "core/space/user_copy.h"
#include "lib/string.h"

struct transfer transfer_in_kernel(const void *buffer, size_t size)
{
    struct transfer transfer = transfer_of_buffer((u64)buffer, size);

    transfer.in_kernel = transfer.never_wait = true;
    return transfer;
}

s64 transfer_of_vectors(struct transfer *transfer, u64 vectors, size_t count)
{
    *transfer = (struct transfer){.vectors = vectors, .vector_count = count};
    if (count > UIO_MAXIOV)
        return -EINVAL;
    for (size_t i = 0; i < count; i++) {
        struct iovec vector;

        if (!get_user(&vector, vectors + i * sizeof(vector)))
            return -EFAULT;
        if (vector.iov_len > INT64_MAX)
            return -EINVAL;
        transfer->left = MIN(transfer->left + vector.iov_len, LARGEST_TRANSFER);
    }
    return 0;
}

static bool next_buffer(struct transfer *transfer)
{
    while (!transfer->left_in_buffer && transfer->vector_count) {
        struct iovec vector;

        if (!get_user(&vector, transfer->vectors))
            break;
        transfer->vectors += sizeof(vector);
        transfer->vector_count--;
        transfer->at = (u64)vector.iov_base;
        transfer->left_in_buffer = vector.iov_len;
    }
    return transfer->left_in_buffer;
}

inline size_t transfer_next_piece(struct transfer *transfer)
{
    if (!transfer->left_in_buffer && !next_buffer(transfer))
        return 0;
    return MIN(transfer->left_in_buffer, transfer->left);
}

void transfer_advance(struct transfer *transfer, size_t size)
{
    transfer->at += size;
    transfer->left_in_buffer -= size;
    transfer->left -= size;
}

bool transfer_take(struct transfer *transfer, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = transfer_next_piece(transfer);
        part = MIN(part, size - done);
        if (transfer->in_kernel)
            memcpy((u8 *)to + done, (const void *)transfer->at, part);
        else if (!part || !copy_from_user((u8 *)to + done, transfer->at, part))
            return false;
        transfer_advance(transfer, part);
    }
    return true;
}

bool transfer_give(struct transfer *transfer, const void *from, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = transfer_next_piece(transfer);
        part = MIN(part, size - done);
        if (transfer->in_kernel)
            memcpy((void *)transfer->at, (const u8 *)from + done, part);
        else if (!part || !copy_to_user(transfer->at, (const u8 *)from + done, part))
            return false;
        transfer_advance(transfer, part);
    }
    return true;
}
