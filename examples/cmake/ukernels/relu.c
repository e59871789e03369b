float acme_relu(float x) { return x > 0 ? x : 0; }
