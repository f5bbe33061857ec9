//! Nothing outside a sandbox trusts what an agent in one can write.
