; void call_on_stack(void (*function)(void), void *top)

bits 64
section .text

global call_on_stack:function hidden
call_on_stack:
    push rbp
    mov rbp, rsp
    mov rsp, rsi
    call rdi
    leave
    ret
