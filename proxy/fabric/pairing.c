#include "proxy/fabric/pairing.h"

#include <stdbool.h>

size_t hp_pairing_targets(size_t size, size_t place, size_t peers, size_t targets[HP_MOST_PEERS])
{
    size_t calls = (peers + 1) / 2, count = 0;
    bool calls_all = calls >= size / 2;
    size_t farthest = calls_all ? size / 2 : (size - 1) / 2;

    for (size_t i = 0; i < calls && i < farthest; i++) {
        size_t step = 1 + (calls_all || i == 0 ? i : i * (farthest - 1) / (calls - 1));
        if (2 * step < size || place < step) /* Ports that face each other would both call. */
            targets[count++] = (place + step) % size;
    }
    return count;
}
