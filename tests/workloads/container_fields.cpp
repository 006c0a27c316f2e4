/* The same as struct_fields.c, for what C++ allocates. */
#include <atomic>
#include <memory>
#include <vector>

struct Base {
    long id;
};

struct Element : Base {
    long cold;
    std::atomic<long> hits;
};

struct Single {
    virtual ~Single() = default;
    long cold = 0;
    long hot = 0;
};

static __attribute__((noinline)) void write_bytes(void *start, size_t stride, size_t count)
{
    for (size_t i = 0; i < 30000; i++)
        *(static_cast<volatile char *>(start) + i % count * stride) = 1;
}

int main()
{
    std::vector<Element> elements(50);
    auto single = std::make_unique<Single>();

    write_bytes(&elements[0].hits, sizeof(Element), elements.size());
    write_bytes(&elements[0].id, sizeof(Element), elements.size());
    write_bytes(&single->hot, 0, 1);
}
