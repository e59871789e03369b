// The implicit header has all that ukforge offers of this one.
