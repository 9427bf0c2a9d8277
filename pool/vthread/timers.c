#include "pool/vthread/timers.h"

#include "locks/check.h"

static void attach(sb_timer **link, sb_timer *timer) {
    *link = timer;
    if (timer)
        timer->link = link;
}

/* The result's `sibling` and `link` are left for the caller to set. */
static sb_timer *meld(sb_timer *a, sb_timer *b) {
    if (!a || !b)
        return a ? a : b;
    sb_timer *earlier = b->deadline < a->deadline ? b : a;
    sb_timer *later = earlier == a ? b : a;
    attach(&later->sibling, earlier->child);
    attach(&earlier->child, later);
    return earlier;
}

static sb_timer *meld_siblings(sb_timer *first) {
    sb_timer *pairs = NULL, *all = NULL;
    while (first) {
        sb_timer *second = first->sibling, *rest = second ? second->sibling : NULL;
        sb_timer *pair = meld(first, second);
        pair->sibling = pairs;
        pairs = pair;
        first = rest;
    }
    for (sb_timer *next; pairs; pairs = next) {
        next = pairs->sibling;
        all = meld(all, pairs);
    }
    return all;
}

static void meld_into(sb_timer **heap, sb_timer *tree) {
    attach(heap, meld(*heap, tree));
    if (*heap)
        (*heap)->sibling = NULL;
}

void sb_timers_add(sb_timer **heap, sb_timer *timer) {
    timer->child = NULL;
    meld_into(heap, timer);
}

void sb_timers_remove(sb_timer **heap, sb_timer *timer) {
    if (!timer->link)
        return;
    SB_CHECK(*timer->link == timer, "a timer's link points back at it");
    attach(timer->link, timer->sibling);
    timer->link = NULL;
    meld_into(heap, meld_siblings(timer->child));
}
