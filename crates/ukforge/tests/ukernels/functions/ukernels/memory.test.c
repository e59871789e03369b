void reference(const uk_u32 *from, uk_u32 *to, uk_u32 readable, uk_u32 writable) {
  for (uk_u32 at = 0; at < writable; ++at)
    to[at] = at < readable ? from[at] : 0;
}
