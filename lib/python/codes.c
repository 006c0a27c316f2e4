#include "lib/python/codes.h"

#include "lib/string.h"

/* What every version has in the same place. */
#define OBJECT_TYPE     8
#define OBJECT_LENGTH   16 /* of str and bytes, as is the hash */
#define OBJECT_HASH     24
#define BYTES_CONTENT   32
#define TEXT_STATE      32
#define TYPE_BASIC_SIZE 32
#define TYPE_ITEM_SIZE  40
#define NOT_HASHED      UINT64_MAX

#define STATE_WIDTH(state) bit_field(state, 4, 2)
#define STATE_COMPACT      BIT(5)
#define STATE_ASCII        BIT(6)

#define MOST_WITNESSES (PYTHON_FIXED_WITNESSES + 2 * (PYTHON_MAX_TEXT / WORD_SIZE + 3))
#define LARGEST_CODE   (sizeof(struct python_code) + MOST_WITNESSES * sizeof(struct python_witness))

/* The reading of one code object. A failure sticks. */
struct study {
    struct unwinder *unwinder;
    const struct python_layout_message *layout;
    struct python_code *code;
    bool failed;
};

static bool summon(struct unwinder *unwinder, struct python_witness *witness)
{
    const u8 *page = unwind_page(unwinder, align_down(witness->address, UNWIND_PAGE_SIZE));

    if (page)
        witness->word = (const u64 *)(page + witness->address % UNWIND_PAGE_SIZE);
    return page != NULL;
}

static u64 read_word(struct study *study, u64 address)
{
    u64 word = 0;

    study->failed |= !unwind_read_word(study->unwinder, address, &word);
    return word;
}

/* Reads the word that holds `address`, and keeps it as a witness. */
static u64 witness_word(struct study *study, u64 address)
{
    struct python_witness *witness = study->code->end++;

    *witness = (struct python_witness){.address = align_down(address, WORD_SIZE)};
    if (summon(study->unwinder, witness))
        witness->value = word_at((const u8 *)witness->word);
    else
        study->failed = true;
    return witness->value;
}

/* Fills the last word with zeros. */
static struct bytes read_content(struct study *study, u64 address, size_t size, u64 *to)
{
    if (size)
        to[(size - 1) / WORD_SIZE] = 0;
    study->failed |= !unwind_read(study->unwinder, address, to, size);
    return (struct bytes){(const u8 *)to, size};
}

/* Python keeps the hash of a string once it has needed it. Then that one word speaks for all. */
static bool witness_hash(struct study *study, u64 object)
{
    if (read_word(study, object + OBJECT_HASH) == NOT_HASHED)
        return false;
    witness_word(study, object + OBJECT_HASH);
    return true;
}

static struct bytes read_lines(struct study *study, u64 object, u64 *to)
{
    u64 size = read_word(study, object + OBJECT_LENGTH);

    if (!witness_hash(study, object))
        witness_word(study, object + OBJECT_LENGTH);
    return read_content(study, object + BYTES_CONTENT, MIN(size, PYTHON_MAX_LINES), to);
}

/* It takes at least one witness. An instance of a subclass of str reads as empty. */
static struct bytes read_text(struct study *study, u64 object, u64 *to, u64 *width)
{
    u64 state = read_word(study, object + TEXT_STATE);
    u64 length = state & STATE_COMPACT ? read_word(study, object + OBJECT_LENGTH) : 0;
    u64 text =
        object + (state & STATE_ASCII ? study->layout->ascii_text : study->layout->wide_text);

    *width = STATE_WIDTH(state);

    size_t size = MIN(length * *width, PYTHON_MAX_TEXT);

    if (!witness_hash(study, object)) {
        /* For ASCII, the zero at its end does the work of these two. */
        if (!(state & STATE_ASCII) || !size) {
            witness_word(study, object + OBJECT_LENGTH);
            witness_word(study, object + TEXT_STATE);
        }
        for (size_t at = 0; size && at <= size; at += WORD_SIZE)
            witness_word(study, text + at);
    }
    return read_content(study, text, size, to);
}

/* By the sizes that its type gives, since a program may have its own copy of PyCode_Type. */
static bool is_code_object(struct study *study, u64 address)
{
    u64 type = read_word(study, address + OBJECT_TYPE);

    return read_word(study, type + TYPE_BASIC_SIZE) == study->layout->code_bytecode &&
           read_word(study, type + TYPE_ITEM_SIZE) == PYTHON_CODE_UNIT && !study->failed;
}

static u64 digest_word(u64 digest, u64 word)
{
    unsigned __int128 product = (unsigned __int128)(digest ^ word) * 0x9e3779b97f4a7c15;

    return (u64)(product >> 64) ^ (u64)product;
}

static u64 digest_content(u64 digest, struct bytes content)
{
    digest = digest_word(digest, ~content.size);
    for (size_t at = 0; at < content.size; at += WORD_SIZE)
        digest = digest_word(digest, word_at(content.data + at));
    return digest;
}

/* Code with the same content keeps its number, wherever it lies and in whichever process. */
static u64 number_of(struct python_codes *codes, struct python_code_message *message,
                     u64 file_digest)
{
    u64 digest = digest_word(digest_word(file_digest, message->first_line), message->name_width);

    digest = digest_content(digest_content(digest, message->name), message->lines);

    size_t slot = digest % PYTHON_SENT_SLOTS;

    if (codes->sent[slot].digest != digest || !codes->sent[slot].number) {
        codes->sent[slot].digest = digest;
        codes->sent[slot].number = codes->send(codes, message);
    }
    return codes->sent[slot].number;
}

static bool study_code(struct python_codes *codes, struct study *study, u64 address)
{
    const struct python_layout_message *layout = study->layout;
    struct python_code *code = study->code;
    struct python_code_message message = {0};
    u64 name = witness_word(study, address + layout->code_name);
    u64 file = witness_word(study, address + layout->code_file);
    u64 lines = witness_word(study, address + layout->code_lines);

    witness_word(study, address + layout->code_first_line);
    message.first_line = (u32)read_word(study, address + layout->code_first_line);
    message.lines = read_lines(study, lines, codes->lines);
    message.name = read_text(study, name, codes->name, &message.name_width);
    code->file_witnesses = code->end;
    message.file = read_text(study, file, codes->file, &message.file_width);
    if (study->failed)
        return false;

    u64 file_digest = digest_content(digest_word(0, message.file_width), message.file);

    code->file = digest_word(file_digest, file) | 1;
    code->brief_file =
        code->file_witnesses == code->witnesses + PYTHON_FIXED_WITNESSES ? code->file : UINT64_MAX;
    code->origin = address + layout->code_bytecode - PYTHON_CODE_UNIT;
    code->frame = python_frame(number_of(codes, &message, file_digest), 0);
    return true;
}

static struct python_code *make_room(struct python_codes *codes)
{
    if (codes->arena_used > PYTHON_ARENA_SIZE - LARGEST_CODE) {
        memset(codes->slots, 0, sizeof(codes->slots));
        codes->arena_used = 0;
    }
    codes->arena_used = MAX(codes->arena_used, sizeof(struct python_code));
    return python_code_at(codes, codes->arena_used);
}

static const struct python_code *learn(struct python_codes *codes, struct unwinder *unwinder,
                                       const struct python_layout_message *layout, u64 address)
{
    struct python_code *code = make_room(codes);
    struct study study = {unwinder, layout, code, false};

    *code = (struct python_code){.page_generation = unwinder->page_generation,
                                 .code_generation = unwinder->code->generation,
                                 .end = code->witnesses};
    if (!is_code_object(&study, address) || !study_code(codes, &study, address))
        return NULL;
    if (python_frame_number(code->frame)) {
        *python_code_slot(codes, address) = (struct python_code_slot){address, codes->arena_used};
        codes->arena_used += (size_t)((u8 *)code->end - (u8 *)code);
    }
    return code;
}

/* Some page of the process has gone or moved, which says little about this code. */
static bool still_stands(struct python_code *code, struct unwinder *unwinder)
{
    code->page_generation = 0;
    for (struct python_witness *witness = code->witnesses; witness != code->end; witness++) {
        if (!summon(unwinder, witness) || !python_witness_agrees(witness))
            return false;
    }
    code->page_generation = unwinder->page_generation;
    return true;
}

const struct python_code *python_code_fetch(struct python_codes *codes, struct unwinder *unwinder,
                                            const struct python_layout_message *layout, u64 address)
{
    const struct python_code_slot *slot = python_code_slot(codes, address);
    struct python_code *code = python_code_at(codes, slot->offset);

    if (slot->address == address && code->code_generation == unwinder->code->generation &&
        still_stands(code, unwinder))
        return code;
    return learn(codes, unwinder, layout, address);
}
